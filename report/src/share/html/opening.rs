//! What the page opens with. Its numbers are exact, and its names fit for one line.

use std::time::{Duration, UNIX_EPOCH};

use evtrace_analysis::{Analysis, Overview, Summary};

use super::deadlocks::Cycle;
use crate::share::wording;
use crate::units::{count, counted, duration, percent};
use crate::{filters, terminal};

const FINDINGS: usize = 8;
const DEADLOCKS: usize = 5;
const CAVEATS: usize = 20;
/// A share of blocked time deserves a warning from one part in this many.
const WORTH_A_WARNING: u64 = 20;

pub struct Opening {
    pub program: String,
    pub about: String,
    /// What narrowed the analysis.
    pub filters: Option<String>,
    pub deadlocks: Vec<Cycle>,
    /// The worst first.
    pub findings: Vec<Finding>,
    pub caveats: Vec<String>,
}

pub struct Finding {
    pub kind: &'static str,
    /// The method's full name, as the page's frames have it, or empty.
    pub cause: String,
    pub title: String,
    pub place: String,
    pub blocked_ns: u64,
    pub text: String,
}

impl Opening {
    pub fn new(
        overview: &Overview,
        Analysis {
            tables, summary, ..
        }: &Analysis,
    ) -> Self {
        let locks = overview.locks(tables);
        let findings = locks.iter().take(FINDINGS).filter_map(|lock| {
            let (holder, stack) = lock
                .holders
                .iter()
                .find_map(|holder| Some((holder, holder.stack.ok()?)))?;
            let method = tables.top_method(stack);
            let text = format!(
                "It made other threads wait for {} for {}.",
                lock.name,
                duration(holder.blocked_ns)
            );
            Some(Finding {
                kind: "lock",
                cause: terminal::name(&method.to_string()),
                title: terminal::name(&method.short_name()),
                place: terminal::name(&wording::place(tables.top(stack), tables)),
                blocked_ns: holder.blocked_ns,
                text: terminal::name(&text),
            })
        });
        let (program, about) = about(summary);
        let deadlocks = summary.deadlocks.iter().take(DEADLOCKS);
        Self {
            program,
            about,
            filters: filters::line(&summary.filter),
            deadlocks: deadlocks
                .map(|deadlock| Cycle::new(deadlock, tables))
                .collect(),
            findings: findings.collect(),
            caveats: caveats(summary),
        }
    }
}

/// What was traced, and a line about it.
fn about(summary: &Summary) -> (String, String) {
    let [recording] = &summary.recordings[..] else {
        let recordings = counted(summary.recordings.len() as u64, "recording");
        return (recordings, "each starts at 0 on the time axis".to_owned());
    };
    let header = &recording.header;
    let began = humantime::format_rfc3339_seconds(
        UNIX_EPOCH + Duration::from_nanos(recording.unix_ns(recording.start)),
    );
    let about = format!(
        "pid {} · {} {} · {began}",
        header.pid, header.vm_name, header.vm_version
    );
    (terminal::name(&header.program), terminal::name(&about))
}

fn caveats(summary: &Summary) -> Vec<String> {
    let notable = |ns: u64| {
        (ns > summary.blocked_ns / WORTH_A_WARNING).then(|| percent(ns, summary.blocked_ns))
    };
    let unknown = notable(summary.unknown_ns).map(|share| {
        format!("The trace does not say who held the lock for {share} of the blocked time.")
    });
    let stackless = notable(summary.stackless_ns).map(|share| {
        format!("For {share} of the blocked time the holder's thread is known, but not its code.")
    });
    let all = unknown
        .into_iter()
        .chain(stackless)
        .chain(summary.caveats());
    let mut caveats: Vec<_> = all
        .map(|caveat| terminal::shorten(&terminal::escape(&caveat), 500).into_owned())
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
