//! The result of `check` as text, JUnit XML or Markdown.

mod cases;
mod junit;
mod markdown;
mod text;

use evtrace_analysis::compare::{Account, Measurement};

/// Everything that `check` found.
pub struct Verdict<'a> {
    /// The run that was checked.
    pub run: &'a Account,
    /// The run that it was compared with.
    pub baseline: Option<&'a Account>,
    /// How it did against each budget.
    pub measurements: &'a [Measurement],
}

impl Verdict<'_> {
    /// Whether all budgets were kept, nothing is deadlocked, and the traces are whole.
    pub fn passed(&self) -> bool {
        self.cases(&str::to_owned).iter().all(|case| case.passed)
    }
}
