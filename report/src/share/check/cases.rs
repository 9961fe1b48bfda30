//! Puts a verdict into words, as a list of cases that each passed or failed.

use evtrace_analysis::compare::{Culprit, Limit, Measurement, Scope};
use evtrace_analysis::{Analysis, Summary, Tables};

use super::Verdict;
use crate::share::wording;
use crate::units::{count, counted, duration, percent};
use crate::{filters, terminal};

const CULPRITS: usize = 3;
const FRAMES: usize = 12;

/// Sets a name from a trace apart in the way of one format. The name is fit for one line.
pub type Quote<'a> = &'a dyn Fn(&str) -> String;

/// One thing that was checked.
pub struct Case {
    /// The same from run to run, so that a CI server can follow it.
    pub title: String,
    pub passed: bool,
    pub result: String,
    /// Only a failure has them.
    pub reasons: Vec<Reason>,
}

/// A sentence, and the stack that it speaks of.
pub struct Reason {
    pub text: String,
    /// From the innermost frame, and not quoted.
    pub stack: Vec<String>,
}

impl Reason {
    fn new(text: String, mut stack: Vec<String>) -> Self {
        if stack.len() > FRAMES + 1 {
            let rest = stack.split_off(FRAMES).len();
            stack.push(format!("… {rest} more frames"));
        }
        Self { text, stack }
    }
}

impl Case {
    /// The reasons as plain lines.
    pub fn reason_lines(&self) -> Vec<String> {
        let lines = |reason: &Reason| {
            let frames = reason.stack.iter().map(|frame| format!("    {frame}"));
            [reason.text.clone()]
                .into_iter()
                .chain(frames)
                .collect::<Vec<_>>()
        };
        self.reasons.iter().flat_map(lines).collect()
    }
}

impl Verdict<'_> {
    pub(super) fn cases(&self, quote: Quote<'_>) -> Vec<Case> {
        let analysis = &self.run.analysis;
        let mut cases = vec![
            deadlock_case(analysis, quote),
            wholeness_case("trace", &analysis.summary, quote),
        ];
        cases.extend(
            self.baseline
                .map(|old| wholeness_case("baseline", &old.analysis.summary, quote)),
        );
        cases.extend(
            self.measurements
                .iter()
                .map(|measured| budget_case(measured, &analysis.tables, quote)),
        );
        cases
    }

    /// The filters, and what the agent could not see without that hiding waits. These fail nothing,
    /// but a pass means less.
    pub(super) fn notes(&self) -> Vec<String> {
        let summary = &self.run.analysis.summary;
        let blind_spots = summary.blind_spots();
        let blind_spots = blind_spots
            .iter()
            .map(|sentence| terminal::escape(sentence).into_owned());
        filters::line(&summary.filter)
            .into_iter()
            .chain(blind_spots)
            .collect()
    }
}

/// `failed: 1 of 4 checks`, or `passed: 4 checks`.
pub fn tally(cases: &[Case]) -> String {
    let all = counted(cases.len() as u64, "check");
    match failures(cases) {
        0 => format!("passed: {all}"),
        failed => format!("failed: {failed} of {all}"),
    }
}

pub fn failures(cases: &[Case]) -> usize {
    cases.iter().filter(|case| !case.passed).count()
}

fn deadlock_case(Analysis { tables, summary }: &Analysis, quote: Quote<'_>) -> Case {
    let links = summary
        .deadlocks
        .iter()
        .flat_map(|deadlock| wording::links(deadlock, tables));
    let reasons = links.map(|link| {
        let [thread, lock, holder] = [link.thread, link.lock, link.holder].map(|name| quote(&name));
        Reason::new(
            format!("{thread} waits for {lock}, which {holder} holds"),
            link.stack,
        )
    });
    Case {
        title: "deadlocks".to_owned(),
        passed: summary.deadlocks.is_empty(),
        result: match summary.deadlocks.len() {
            0 if summary.defects().is_empty() => "none".to_owned(),
            0 => "none in what the trace shows".to_owned(),
            cycles => counted(cycles as u64, "deadlock"),
        },
        reasons: reasons.collect(),
    }
}

fn wholeness_case(title: &str, summary: &Summary, quote: Quote<'_>) -> Case {
    let passed = summary.complete() && summary.lost_events == 0;
    let state = if summary.complete() {
        "complete"
    } else {
        "incomplete"
    };
    Case {
        title: title.to_owned(),
        passed,
        result: format!("{state}, {} events lost", count(summary.lost_events)),
        // A defect may name a file, or give a reason from the trace.
        reasons: (summary.defects().iter())
            .map(|defect| Reason::new(quote(&terminal::escape(defect)), Vec::new()))
            .collect(),
    }
}

fn budget_case(measured: &Measurement, tables: &Tables, quote: Quote<'_>) -> Case {
    let name = |name: &str| quote(&terminal::name(name));
    let scope = match &measured.budget.scope {
        Scope::All => String::new(),
        Scope::Matching(pattern) => format!(" in {}", name(&pattern.to_string())),
        Scope::LockClass(class) => format!(" on {}", name(class)),
        Scope::Package(package) => format!(" in package {}", name(package)),
    };
    let (actual, allowed) = (duration(measured.actual_ns), duration(measured.allowed_ns));
    let waits = counted(measured.waits, "wait");
    let (subject, result) = match measured.budget.limit {
        Limit::Blocked(_) => (
            "blocked time",
            format!("{actual} in {waits}, limit {allowed}"),
        ),
        Limit::Wait(_) => ("longest wait", format!("{actual}, limit {allowed}")),
        Limit::Growth(growth) => {
            let (old_ns, scale) = measured.baseline.unwrap_or((0, 1.0));
            let scaling = if (scale - 1.0).abs() < 0.005 {
                String::new()
            } else {
                format!(" scaled by {scale:.2}")
            };
            let old = duration(old_ns);
            (
                "growth",
                format!(
                    "{actual} in {waits}, limit {allowed} (baseline {old}{scaling}, plus {growth}% or the noise floor)"
                ),
            )
        }
    };
    Case {
        title: format!("{subject}{scope}"),
        passed: measured.passed(),
        result,
        reasons: if measured.passed() {
            Vec::new()
        } else {
            blame(measured, tables, quote)
        },
    }
}

/// The worst holders. The first one that has a stack shows it.
fn blame(measured: &Measurement, tables: &Tables, quote: Quote<'_>) -> Vec<Reason> {
    let culprits = &measured.culprits[..measured.culprits.len().min(CULPRITS)];
    let with_stack = culprits
        .iter()
        .position(|culprit| culprit.blame.stack().is_ok());
    let reason = |(
        index,
        Culprit {
            lock_class,
            blame,
            ns,
        },
    ): (usize, &Culprit)| {
        let amount = match measured.budget.limit {
            Limit::Blocked(_) => {
                format!("{} ({})", duration(*ns), percent(*ns, measured.actual_ns))
            }
            Limit::Wait(_) => format!("{} of one wait", duration(*ns)),
            Limit::Growth(_) => format!("{} more", duration(*ns)),
        };
        let lock = quote(&terminal::name(lock_class));
        let code = quote(&terminal::name(&wording::locking_frame(
            blame.stack(),
            tables,
        )));
        let text = match blame.holder() {
            None => format!("{amount}: {code} on {lock}"),
            Some(holder) => {
                let thread = quote(&terminal::name(&tables.thread_name(holder.thread)));
                let inferred = if holder.inferred { " (inferred)" } else { "" };
                format!("{amount}: {code}{inferred} held {lock}, longest on thread {thread}")
            }
        };
        let stack = blame.stack().ok().filter(|_| Some(index) == with_stack);
        Reason::new(text, wording::stack_lines(stack, tables))
    };
    culprits.iter().enumerate().map(reason).collect()
}
