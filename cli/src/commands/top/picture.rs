//! One refresh of `top`, as text that is safe for a terminal and has no layout yet.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evtrace_analysis::{Analyzer, Blame, Lock, RecordingSummary, Standing, Summary, Tables};
use evtrace_format::Header;
use evtrace_report::terminal::{escape, name};
use evtrace_report::units::{count, counted, duration, percent};

use super::recent::{Recent, Site, Tallies, Tally};
use crate::output::stacks::{HolderStack, describe};

const MAX_LOCKS: usize = 50;
const MAX_SITES: usize = 6;

/// How the picture relates to the JVM's present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    NotBegun,
    Behind,
    Live,
    Ended,
}

#[derive(Default)]
pub struct Picture {
    pub state: State,
    pub totals: String,
    pub hangs: Vec<String>,
    pub caveats: Vec<String>,
    /// Each lock, followed by its holders.
    pub rows: Vec<Row>,
}

#[derive(Clone, Default)]
pub struct Row {
    /// The same for the same lock or holder in every refresh.
    pub key: (usize, Option<Site>),
    /// The cells under [`HEADING`], which end with the lock or the holder.
    pub line: String,
    /// The stacks behind it; for a lock, those of its worst holder.
    pub detail: Detail,
}

/// The longest wait of a row.
#[derive(Clone, Default)]
pub struct Detail {
    pub lock: String,
    pub holder: String,
    pub holder_stack: HolderStack,
    pub waiter: String,
    pub waiter_stack: Vec<String>,
}

pub const HEADING: &str = " BLOCKED SHARE     WAITS   NOW  LOCK, AND WHERE IT WAS HELD";

impl Picture {
    pub fn take(analyzer: &mut Analyzer<Recent>, header: &Header, state: State) -> Self {
        let Standing {
            waits: open,
            deadlocks: cycles,
            hangs,
        } = analyzer.standing();
        let now = analyzer.now();
        let (recent, tables) = (analyzer.sink(), analyzer.tables());
        let sum = recent.sum(now, &open, tables);
        let total: u64 = sum.by_site.values().map(|tally| tally.blocked_ns).sum();
        let waiting: u64 = sum.by_site.values().map(|tally| tally.waiting).sum();
        let totals = format!(
            "Last {}: {} blocked, {} ended, {} waiting now",
            duration(now.saturating_sub(recent.start(now).max(header.start_ns))),
            duration(total),
            counted(sum.waits.values().sum(), "wait"),
            counted(waiting, "thread"),
        );
        let deadlocks = cycles.iter().map(|cycle| {
            let threads = cycle
                .waits
                .iter()
                .map(|wait| name(&tables.thread_name(wait.waiter.thread)));
            format!("Deadlock: {}", threads.collect::<Vec<_>>().join(", "))
        });
        Self {
            state,
            totals,
            hangs: deadlocks
                .chain(hangs.iter().map(|hang| escape(&hang.text).into_owned()))
                .collect(),
            caveats: caveats(analyzer.recording(), analyzer.summary()),
            rows: rows(&sum, total, tables),
        }
    }

    pub fn headline(&self, title: &str) -> String {
        let state = match self.state {
            State::NotBegun => " (waiting for the recording)",
            State::Behind => " (catching up)",
            State::Live => "",
            State::Ended => " (the recording has ended)",
        };
        format!("{}{state}", name(title))
    }

    /// For a pipe.
    pub fn plain(&self, title: &str) -> String {
        let mut lines = vec![self.headline(title), self.totals.clone()];
        lines.extend(self.hangs.iter().chain(&self.caveats).cloned());
        lines.extend((!self.rows.is_empty()).then(|| HEADING.to_owned()));
        lines.extend(self.rows.iter().map(|row| row.line.clone()));
        lines.join("\n") + "\n"
    }
}

fn caveats(recording: &RecordingSummary, so_far: &Summary) -> Vec<String> {
    let summary = Summary {
        lost_events: so_far.lost_events,
        lost_vm_events: so_far.lost_vm_events,
        recordings: vec![recording.clone()],
        ..Default::default()
    };
    summary
        .caveats()
        .iter()
        .map(|caveat| name(caveat))
        .collect()
}

fn rows(sum: &Tallies, total: u64, tables: &Tables) -> Vec<Row> {
    let mut by_lock: BTreeMap<Lock, Vec<(Site, &Tally)>> = BTreeMap::new();
    for (&(lock, site), tally) in &sum.by_site {
        by_lock.entry(lock).or_default().push((site, tally));
    }
    let blocked =
        |sites: &[(Site, &Tally)]| sites.iter().map(|(_, tally)| tally.blocked_ns).sum::<u64>();
    let mut locks: Vec<_> = by_lock.into_iter().collect();
    locks.sort_by_cached_key(|(_, sites)| Reverse(blocked(sites)));

    let line = |blocked_ns: u64, waits: String, waiting: u64, label: String| {
        let waiting = if waiting == 0 {
            String::new()
        } else {
            count(waiting)
        };
        format!(
            "{:>8} {:>5} {waits:>9} {waiting:>5}  {label}",
            duration(blocked_ns),
            percent(blocked_ns, total)
        )
    };
    let mut rows = Vec::new();
    for (lock, mut sites) in locks.into_iter().take(MAX_LOCKS) {
        sites.sort_by_key(|(site, tally)| (Reverse(tally.blocked_ns), *site));
        let waits = count(sum.waits.get(&lock).copied().unwrap_or(0));
        let waiting = sites.iter().map(|(_, tally)| tally.waiting).sum();
        let (_, worst) = sites
            .iter()
            .find(|(site, _)| site.is_ok())
            .unwrap_or(&sites[0]);
        rows.push(Row {
            key: (lock.index(), None),
            line: line(
                blocked(&sites),
                waits,
                waiting,
                name(&tables.lock_key(lock)),
            ),
            detail: Detail::of(worst, tables),
        });
        rows.extend(sites.iter().take(MAX_SITES).map(|&(site, tally)| Row {
            key: (lock.index(), Some(site)),
            line: line(
                tally.blocked_ns,
                String::new(),
                tally.waiting,
                format!("  {}", label(&tally.longest.2, tables)),
            ),
            detail: Detail::of(tally, tables),
        }));
    }
    rows
}

/// Rows are call paths, so one that names only the locking frame could look like its neighbour.
fn label(blame: &Blame, tables: &Tables) -> String {
    let stack = match blame.stack() {
        Ok(stack) => stack,
        Err(label) => return label.to_owned(),
    };
    let (method, line) = (
        tables.top_method(stack).short_name(),
        tables.top(stack).line,
    );
    let line = if line == 0 {
        String::new()
    } else {
        format!(":{line}")
    };
    let doubt = if blame.holder().is_some_and(|holder| holder.inferred) {
        " (inferred)"
    } else {
        ""
    };
    let caller = tables
        .caller(stack)
        .map(|caller| format!(", from {}", tables.top_method(caller).short_name()));
    name(&format!(
        "{method}{line}{doubt}{}",
        caller.unwrap_or_default()
    ))
}

impl Detail {
    fn of(tally: &Tally, tables: &Tables) -> Self {
        let (length, waiter, blame) = &tally.longest;
        let safe = |frames: Vec<String>| frames.iter().map(|frame| name(frame)).collect();
        let holder = match blame {
            Blame::Holder(holder) => {
                format!("Held by {}", name(&tables.thread_name(holder.thread)))
            }
            Blame::HandOff => "The lock was free, and its next owner had not woken yet".to_owned(),
            Blame::Cpu => "The process was stopped, throttled or starved".to_owned(),
            Blame::Unknown | Blame::Nobody => "The holder is not known".to_owned(),
        };
        let stack = blame
            .holder()
            .map(|holder| HolderStack::of(holder, tables))
            .unwrap_or_default();
        Self {
            lock: name(&tables.lock_key(waiter.lock)),
            holder,
            holder_stack: HolderStack {
                stack: safe(stack.stack),
                ..stack
            },
            waiter: format!(
                "while {} waited {}",
                name(&tables.thread_name(waiter.thread)),
                duration(*length)
            ),
            waiter_stack: safe(describe(waiter.stack, tables)),
        }
    }
}
