//! Findings as text and as JSON, for every command that shows them.

use std::io::{self, Write};

use evtrace_analysis::{Finding, Tables};
use serde::Serialize;

use crate::terminal::{self, Style};

/// A sentence with absurd names in it is cut to this length.
const LONGEST_SENTENCE: usize = 1000;

/// A finding with its names spelled out. This is its form in JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Described {
    /// `deadlock`, `stuck`, `lock` and so on.
    pub kind: &'static str,
    /// The application's method.
    pub cause: Option<String>,
    /// The cause's stack, from the root and joined by `;`.
    pub stack: Option<String>,
    /// That thread's whole stack, likewise.
    pub doing: Option<String>,
    /// What it cost.
    pub blocked_ns: u64,
    /// What happened, and what usually helps.
    pub text: String,
    #[serde(skip)]
    is_hang: bool,
}

impl Described {
    /// Spells out each of `findings`.
    pub fn all(findings: &[Finding], tables: &Tables) -> Vec<Self> {
        let describe = |finding: &Finding| Self {
            kind: finding.kind.as_str(),
            cause: finding
                .cause
                .map(|stack| tables.top_method(stack).to_string()),
            stack: finding.cause.map(|stack| tables.stack_key(stack)),
            doing: finding.doing.map(|stack| tables.stack_key(stack)),
            blocked_ns: finding.blocked_ns,
            text: finding.text.clone(),
            is_hang: finding.kind.is_hang(),
        };
        findings.iter().map(describe).collect()
    }

    /// Writes the kind, and beside it a line for each sentence.
    pub fn write(&self, out: &mut dyn Write, style: Style) -> io::Result<()> {
        let label = format!("{:<13}", self.kind);
        let mut label = if self.is_hang {
            style.bad(label)
        } else {
            style.bold(label)
        };
        for sentence in self
            .text
            .split_inclusive(". ")
            .flat_map(|text| text.split_inclusive("; "))
        {
            let sentence = terminal::escape(sentence.trim_end_matches(' '));
            writeln!(
                out,
                "{label}{}",
                terminal::shorten(&sentence, LONGEST_SENTENCE)
            )?;
            label = " ".repeat(13);
        }
        Ok(())
    }
}
