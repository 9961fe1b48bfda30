//! The body of the default report: the worst locks, who held them and who waited.

use std::io::{self, Write};

use evtrace_analysis::{Blame, HolderFinding, LockFinding, ThreadName, WaitKind};

use super::{Text, thread_name};
use crate::terminal;
use crate::units::{count, counted, duration, percent};

const LOCKS_IN_FULL: usize = 2;
const LOCKS_IN_BRIEF: usize = 4;
const HOLDERS_SHOWN: usize = 4;
const THREADS_SHOWN: usize = 2;
/// The notes on a holder line up with its method.
const NOTE_INDENT: &str = "                     ";

/// Whether `part` is at least `percent` of `whole`.
fn reaches(part: u64, percent: u64, whole: u64) -> bool {
    part > 0 && u128::from(part) * 100 >= u128::from(whole) * u128::from(percent)
}

impl Text<'_> {
    pub(super) fn write_locks(&self, out: &mut dyn Write, locks: &[LockFinding]) -> io::Result<()> {
        let total = self.analysis.summary.blocked_ns;
        let matters = |lock: &&LockFinding| self.all || reaches(lock.blocked_ns, 2, total);
        let in_full = locks
            .iter()
            .take(self.limit(LOCKS_IN_FULL))
            .take_while(matters)
            .count()
            .max(1);
        let (in_full, rest) = locks.split_at(in_full.min(locks.len()));
        for (index, lock) in in_full.iter().enumerate() {
            self.write_lock(out, index + 1, lock)?;
        }
        let (in_brief, others) = rest.split_at(LOCKS_IN_BRIEF.min(rest.len()));
        if !rest.is_empty() {
            writeln!(out)?;
        }
        for (index, lock) in in_brief.iter().enumerate() {
            let (name, share) = (self.lock_title(lock), percent(lock.blocked_ns, total));
            let (blocked, waits) = (duration(lock.blocked_ns), counted(lock.waits, "wait"));
            writeln!(
                out,
                "{}. {name}: {blocked} ({share}) in {waits}",
                in_full.len() + index + 1
            )?;
        }
        if !others.is_empty() {
            let blocked = duration(others.iter().map(|lock| lock.blocked_ns).sum());
            writeln!(
                out,
                "{}",
                self.style.dim(format!(
                    "… and {} more with {blocked}; --all shows them",
                    count(others.len() as u64)
                ))
            )?;
        }
        Ok(())
    }

    fn lock_title(&self, lock: &LockFinding) -> String {
        match lock.instances {
            1 => terminal::name(&lock.name),
            instances => format!(
                "{} ({})",
                terminal::name(&lock.name),
                counted(instances, "lock")
            ),
        }
    }

    fn write_lock(&self, out: &mut dyn Write, rank: usize, lock: &LockFinding) -> io::Result<()> {
        let summary = &self.analysis.summary;
        let (blocked, share) = (
            duration(lock.blocked_ns),
            percent(lock.blocked_ns, summary.blocked_ns),
        );
        writeln!(
            out,
            "\n{}",
            self.style.bold(format!(
                "{rank}. {}: {blocked} ({share})",
                self.lock_title(lock)
            ))
        )?;

        let matters =
            |holder: &&HolderFinding| self.all || reaches(holder.blocked_ns, 1, lock.blocked_ns);
        let shown = lock
            .holders
            .iter()
            .take(self.limit(HOLDERS_SHOWN))
            .take_while(matters)
            .count()
            .max(1);
        let mut label = match lock.kinds.first() {
            _ if summary.idle => "ended by",
            Some((WaitKind::Result | WaitKind::Backpressure, _)) => "busy in",
            _ => "held by",
        };
        for (index, holder) in lock.holders.iter().take(shown).enumerate() {
            let share = percent(holder.blocked_ns, lock.blocked_ns);
            writeln!(
                out,
                "   {:<9} {share:>4}  {}",
                std::mem::take(&mut label),
                self.holder_line(holder)
            )?;
            if self.all || (index < 2 && reaches(holder.blocked_ns, 10, summary.blocked_ns)) {
                for note in self
                    .holder_notes(holder)
                    .into_iter()
                    .chain(self.disagreement(lock, holder))
                {
                    writeln!(out, "{NOTE_INDENT}{note}")?;
                }
            }
        }
        let others: u64 = lock
            .holders
            .iter()
            .skip(shown)
            .map(|holder| holder.blocked_ns)
            .sum();
        if reaches(others, 1, lock.blocked_ns) {
            writeln!(
                out,
                "   {:<9} {:>4}  {} more",
                "",
                percent(others, lock.blocked_ns),
                lock.holders.len() - shown
            )?;
        }
        writeln!(out, "   {:<9} {}", "waiters", self.waiters_line(lock))?;
        writeln!(out, "   {:<9} {}", "waits", waits_line(lock))?;
        if lock
            .kinds
            .iter()
            .any(|(kind, _)| kind.is_lock() && *kind != WaitKind::Semaphore)
        {
            writeln!(
                out,
                "   {}",
                self.style
                    .dim(format!("{:<9} {}", "evidence", evidence_line(lock)))
            )?;
        }
        Ok(())
    }

    fn holder_line(&self, holder: &HolderFinding) -> String {
        let mut line = match holder.stack {
            Ok(stack) => self.style.code(self.frame(self.tables().top(stack))),
            Err(Blame::HAND_OFF) => {
                "hand-off: the lock was free, and the next owner not yet awake".to_owned()
            }
            Err(Blame::CPU) => {
                "the machine: the process was stopped, throttled or starved".to_owned()
            }
            Err(Blame::NOBODY) => "nobody: it timed out, or was still waiting".to_owned(),
            Err(Blame::NO_STACK) => "code whose stack was not seen".to_owned(),
            Err(_) => "unknown".to_owned(),
        };
        if reaches(holder.inferred_ns, 50, holder.blocked_ns) {
            line += &self.style.warning(" (inferred)");
        }
        if let Some((Some(name), _)) = holder
            .thread
            .filter(|&(_, ns)| reaches(ns, 90, holder.blocked_ns))
        {
            line += &format!(" on {}", self.waiter_name(Some(name)));
        }
        line
    }

    fn holder_notes(&self, holder: &HolderFinding) -> Vec<String> {
        let tables = self.tables();
        let method = |method| terminal::name(&tables.method(method).short_name());
        let mut notes = Vec::new();
        if let Some((cause, ns)) = holder
            .cause
            .filter(|&(_, ns)| reaches(ns, 10, holder.watched_ns))
        {
            let lock = terminal::name(&tables.lock_name(cause.lock));
            notes.push(format!(
                "{} of it waiting for {lock}",
                percent(ns, holder.watched_ns)
            ));
            if let Some(thread) = cause.thread {
                let place = cause
                    .stack
                    .map(|stack| format!(" in {}", self.style.code(self.frame(tables.top(stack)))));
                notes.push(format!(
                    "root cause: {} held that{}",
                    self.thread(thread),
                    place.unwrap_or_default()
                ));
            }
        } else if let Some((activity, ns)) = holder
            .activity
            .filter(|&(_, ns)| reaches(ns, 25, holder.watched_ns))
        {
            let via = activity
                .via
                .map(|via| format!(", via {}", method(via)))
                .unwrap_or_default();
            notes.push(format!(
                "{} of it in {}{via}",
                percent(ns, holder.watched_ns),
                method(activity.method)
            ));
        }
        for (ns, pause) in [
            (holder.gc_ns, "GC pauses"),
            (holder.safepoint_ns, "safepoints other than GC"),
        ] {
            if reaches(ns, 5, holder.blocked_ns) {
                notes.push(format!(
                    "{} of it during {pause}",
                    percent(ns, holder.blocked_ns)
                ));
            }
        }
        notes
    }

    /// Gives both figures where samples have overruled the events by ten points or more.
    fn disagreement(&self, lock: &LockFinding, holder: &HolderFinding) -> Option<String> {
        let tables = self.tables();
        let (said, all) = tables.by_events(lock.lock, tables.top(holder.stack.ok()?).method);
        // The events' figure is for all waits on locks of this class.
        let is_comparable = all.abs_diff(lock.blocked_ns) <= all / 100;
        (is_comparable && reaches(said.abs_diff(holder.blocked_ns), 10, all)).then(|| {
            let found = percent(holder.blocked_ns, lock.blocked_ns);
            format!("events said {}, samples found {found}", percent(said, all))
        })
    }

    fn waiter_name(&self, name: Option<ThreadName>) -> String {
        name.map_or_else(
            || "virtual threads".to_owned(),
            |name| thread_name(&self.tables().name(name)),
        )
    }

    fn waiters_line(&self, lock: &LockFinding) -> String {
        let shown = lock.waiter_threads.iter().take(THREADS_SHOWN);
        let mut line = shown
            .map(|&(name, _)| self.waiter_name(name))
            .collect::<Vec<_>>()
            .join(", ");
        if let Some(more @ 1..) = lock.waiter_names.checked_sub(THREADS_SHOWN as u64) {
            line += &format!(" and {} more", count(more));
        }
        if let Some(&(frame, ns)) = lock.waiter_frames.first() {
            let share = if ns < lock.blocked_ns {
                format!(", {}", percent(ns, lock.blocked_ns))
            } else {
                String::new()
            };
            line += &format!(
                "{share} in {}",
                terminal::name(&self.tables().describe_frame_briefly(frame))
            );
        }
        line
    }
}

fn waits_line(lock: &LockFinding) -> String {
    let [p50, p99, max] = [lock.p50_ns, lock.p99_ns, lock.max_ns].map(duration);
    let mut line = format!("{}: p50 {p50}, p99 {p99}, max {max}", count(lock.waits));
    if let Some(&(_, ns)) = lock
        .kinds
        .iter()
        .find(|(kind, _)| *kind == WaitKind::ReadLock)
    {
        line += &format!("; {} to read", percent(ns, lock.blocked_ns));
    }
    for (number, what) in [
        (lock.open_waits, "still open at the end"),
        (lock.pinned_waits, "pinned a carrier"),
    ] {
        if number > 0 {
            line += &format!("; {} {what}", count(number));
        }
    }
    line
}

fn evidence_line(lock: &LockFinding) -> String {
    let samples = format!(
        "{} of the owner, {} with a stack",
        counted(lock.samples.owners, "sample"),
        count(lock.samples.stacks)
    );
    if reaches(lock.sampled_ns, 95, lock.blocked_ns) {
        samples
    } else if reaches(lock.sampled_ns, 5, lock.blocked_ns) {
        format!(
            "{} from {samples}; the rest from events",
            percent(lock.sampled_ns, lock.blocked_ns)
        )
    } else if lock.samples.owners > 0 {
        format!(
            "events, checked against {}",
            counted(lock.samples.owners, "sample")
        )
    } else {
        "events; no samples".to_owned()
    }
}
