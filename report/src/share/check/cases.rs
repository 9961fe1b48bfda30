//! Puts a verdict into words, as a list of cases that each passed or failed.

use evtrace_analysis::compare::{Culprit, Limit, Measurement, Scope};
use evtrace_analysis::{Analysis, FindingKind, Frame, Stack, Summary, Tables};

use super::Verdict;
use crate::share::wording;
use crate::units::{count, counted, duration, percent};
use crate::{filters, terminal};

const CULPRITS: usize = 3;
/// A test with less than one part in this many of the worst holder's time is not named.
const NOTABLE_SPAN_FROM: u64 = 20;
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
    fn plain(text: String) -> Self {
        Self {
            text,
            stack: Vec::new(),
        }
    }

    fn new(text: String, stack: Option<Stack>, tables: &Tables) -> Self {
        let line = |line: Result<Frame, usize>| match line {
            Ok(frame) => terminal::name(&tables.describe_frame(frame)),
            Err(skipped) => format!("… {}", counted(skipped as u64, "more frame")),
        };
        let stack = tables
            .shortened(stack, FRAMES)
            .into_iter()
            .map(line)
            .collect();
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
        cases.extend(stuck_case(analysis, quote));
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

fn finding_reasons(analysis: &Analysis, kind: FindingKind, quote: Quote<'_>) -> Vec<Reason> {
    let findings = analysis
        .findings()
        .iter()
        .filter(|finding| finding.kind == kind);
    findings
        .map(|finding| Reason::plain(quote(&terminal::escape(&finding.text))))
        .collect()
}

/// There is such a case only if it fails.
fn stuck_case(analysis: &Analysis, quote: Quote<'_>) -> Option<Case> {
    let reasons = finding_reasons(analysis, FindingKind::Stuck, quote);
    (!reasons.is_empty()).then(|| Case {
        title: "stuck threads".to_owned(),
        passed: false,
        result: format!("at {}", counted(reasons.len() as u64, "place")),
        reasons,
    })
}

fn deadlock_case(analysis: &Analysis, quote: Quote<'_>) -> Case {
    let Analysis { tables, summary } = analysis;
    let links = summary.deadlocks.iter().flat_map(|deadlock| {
        wording::links(deadlock, tables)
            .into_iter()
            .zip(&deadlock.waits)
    });
    let links = links.map(|(link, wait)| {
        let [thread, lock, holder] = [link.thread, link.lock, link.holder].map(|name| quote(&name));
        let text = format!("{thread} waits for {lock}, which {holder} holds");
        Reason::new(text, wait.waiter.stack, tables)
    });
    let reasons = finding_reasons(analysis, FindingKind::Deadlock, quote)
        .into_iter()
        .chain(links);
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
            .map(|defect| Reason::plain(quote(&terminal::escape(defect))))
            .collect(),
    }
}

fn budget_case(measured: &Measurement, tables: &Tables, quote: Quote<'_>) -> Case {
    let name = |name: &str| quote(&terminal::name(name));
    let scope = match &measured.budget.scope {
        Scope::All => String::new(),
        Scope::Matching(pattern) => format!(" in {}", name(&pattern.to_string())),
        Scope::Span(pattern) => format!(" in span {}", name(pattern.as_str())),
        Scope::OutermostSpan(span) => format!(" in span {}", name(span)),
        Scope::LockClass(class) => format!(" on {}", name(class)),
        Scope::Package(package) => format!(" in package {}", name(package)),
    };
    let (actual, allowed) = (duration(measured.actual_ns), duration(measured.allowed_ns));
    let waits = counted(measured.waits, "wait");
    let (subject, mut result) = match measured.budget.limit {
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
    if let Some((span, ns)) = measured.spans.first().filter(|_| !measured.passed())
        && *ns
            > measured
                .culprits
                .iter()
                .map(|each| each.ns)
                .max()
                .unwrap_or(0)
                / 2
    {
        result += &format!(", most in {}", name(span));
    }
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

/// The worst tests or requests, and the worst holders. The first holder that has a stack shows it.
fn blame(measured: &Measurement, tables: &Tables, quote: Quote<'_>) -> Vec<Reason> {
    let culprits = &measured.culprits[..measured.culprits.len().min(CULPRITS)];
    let with_stack = culprits
        .iter()
        .position(|culprit| culprit.blame.stack().is_ok());
    let amount = |ns: u64| match measured.budget.limit {
        Limit::Blocked(_) => format!("{} ({})", duration(ns), percent(ns, measured.actual_ns)),
        Limit::Wait(_) => format!("{} of one wait", duration(ns)),
        Limit::Growth(_) => format!("{} more", duration(ns)),
    };
    let least = culprits
        .first()
        .map_or(0, |worst| worst.ns / NOTABLE_SPAN_FROM);
    let spans = (measured
        .spans
        .iter()
        .take(CULPRITS)
        .filter(|&&(_, ns)| ns >= least))
    .map(|(span, ns)| {
        Reason::plain(format!(
            "{} in {}",
            amount(*ns),
            quote(&terminal::name(span))
        ))
    });
    let reason = |(
        index,
        Culprit {
            lock_class,
            blame,
            ns,
        },
    ): (usize, &Culprit)| {
        let amount = amount(*ns);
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
        Reason::new(text, stack, tables)
    };
    spans
        .chain(culprits.iter().enumerate().map(reason))
        .collect()
}
