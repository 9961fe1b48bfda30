//! What the page opens with. Its numbers are exact, and its names fit for one line.

use std::time::{Duration, UNIX_EPOCH};

use evtrace_analysis::{Analysis, Blame, Finding, FindingKind, Summary};

use super::deadlocks::Cycle;
use super::ids::family_of;
use crate::share::export::common_labels;
use crate::share::wording;
use crate::units::{count, counted, percent};
use crate::{filters, terminal};

const FINDINGS: usize = 20;
const CAVEATS: usize = 20;
/// The characters of a finding's sentences, and of a caveat.
const LONGEST_TEXT: usize = 2000;
const LONGEST_CAVEAT: usize = 500;
/// A share of blocked time deserves a warning from one part in this many.
const WORTH_A_WARNING: u64 = 20;

pub struct Opening {
    pub program: String,
    pub about: String,
    /// What narrowed the analysis.
    pub filters: Option<String>,
    /// The worst first.
    pub findings: Vec<Entry>,
    pub caveats: Vec<String>,
}

/// A finding as the page lists it.
pub struct Entry {
    pub kind: FindingKind,
    pub title: String,
    pub place: String,
    pub blocked_ns: u64,
    pub text: String,
    pub cycle: Option<Cycle>,
    /// What it links to: a frame by its name, and a family of locks.
    pub cause: Option<String>,
    pub family: Option<u32>,
}

impl Opening {
    pub fn new(analysis: &Analysis) -> Self {
        let summary = &analysis.summary;
        let (program, about) = about(summary);
        let findings = summary.findings.iter().take(FINDINGS);
        Self {
            program,
            about,
            filters: filters::line(&summary.filter),
            findings: findings
                .map(|finding| Entry::new(finding, analysis))
                .collect(),
            caveats: caveats(summary),
        }
    }
}

impl Entry {
    fn new(
        finding: &Finding,
        Analysis {
            tables, summary, ..
        }: &Analysis,
    ) -> Self {
        let method = finding.cause.map(|stack| tables.top_method(stack));
        let title = match (finding.kind, method, finding.lock) {
            (_, Some(method), _) => method.short_name(),
            (FindingKind::Cpu, ..) => "The machine".to_owned(),
            (_, None, Some(lock)) => tables.lock_name(lock),
            (_, None, None) => "Cause unknown".to_owned(),
        };
        let cause = match finding.kind {
            FindingKind::Cpu => Some(Blame::CPU.to_owned()),
            _ => method.map(|method| terminal::name(&method.to_string())),
        };
        let place = finding
            .cause
            .map(|stack| wording::place(tables.top(stack), tables));
        let deadlock = summary.deadlocks.iter().find(|deadlock| {
            finding.kind == FindingKind::Deadlock
                && deadlock.waits.first().map(|wait| wait.waiter.lock) == finding.lock
        });
        Self {
            kind: finding.kind,
            title: terminal::name(&title),
            place: place
                .filter(|place| !place.is_empty())
                .map_or_else(String::new, |place| terminal::name(&place)),
            blocked_ns: finding.blocked_ns,
            text: terminal::shorten(&terminal::escape(&finding.text), LONGEST_TEXT).into_owned(),
            cycle: deadlock.and_then(|deadlock| Cycle::new(deadlock, tables)),
            cause,
            family: finding.lock.map(|lock| family_of(lock, tables)),
        }
    }
}

/// What was traced, and a line about it.
fn about(summary: &Summary) -> (String, String) {
    let labels = common_labels(summary.recordings.iter().map(|each| &each.header));
    let labelled = |about: String| terminal::name(&[vec![about], labels].concat().join(" · "));
    let [recording] = &summary.recordings[..] else {
        let recordings = counted(summary.recordings.len() as u64, "recording");
        return (
            recordings,
            labelled("each starts at 0 on the time axis".to_owned()),
        );
    };
    let header = &recording.header;
    let began = humantime::format_rfc3339_seconds(
        UNIX_EPOCH + Duration::from_nanos(recording.unix_ns(recording.start)),
    );
    let about = format!(
        "pid {} · {} {} · {began}",
        header.pid, header.vm_name, header.vm_version
    );
    (terminal::name(&header.program), labelled(about))
}

fn caveats(summary: &Summary) -> Vec<String> {
    // Without findings, nobody needs to know who caused the little waiting that there is.
    let notable = |ns: u64| {
        (ns > summary.blocked_ns / WORTH_A_WARNING && !summary.findings.is_empty())
            .then(|| percent(ns, summary.blocked_ns))
    };
    let unknown = notable(summary.unknown_ns).map(|share| {
        format!("The trace does not say who is to blame for {share} of the blocked time.")
    });
    let stackless = notable(summary.stackless_ns).map(|share| {
        format!("For {share} of the blocked time the holder's thread is known, but not its code.")
    });
    let all = unknown
        .into_iter()
        .chain(stackless)
        .chain(summary.caveats());
    let mut caveats: Vec<_> = all
        .map(|caveat| terminal::shorten(&terminal::escape(&caveat), LONGEST_CAVEAT).into_owned())
        .collect();
    if caveats.len() > CAVEATS {
        let rest = caveats.split_off(CAVEATS).len();
        caveats.push(format!(
            "There are {} more, which `evtrace report` lists.",
            count(rest as u64)
        ));
    }
    caveats
}
