//! The content of a snapshot, in the form of its JSON. Stacks have their innermost frame first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evtrace_analysis::{self as analysis, OpenWait, Tables};
use evtrace_report::findings::Described;
use serde::Serialize;

use super::look::Look;
use crate::output::stacks::{HolderStack, describe};

#[derive(Serialize)]
pub struct Findings {
    pub pid: u32,
    pub findings: Vec<Described>,
    pub deadlocks: Vec<Deadlock>,
    /// The lock with the most waiters first.
    pub locks: Vec<Lock>,
    pub caveats: Vec<String>,
}

#[derive(Serialize)]
pub struct Deadlock {
    /// Each waits for the lock at the same place in `locks`, which the next thread holds.
    pub threads: Vec<String>,
    pub locks: Vec<String>,
}

#[derive(Serialize)]
pub struct Lock {
    pub lock: String,
    pub class: String,
    /// Absent if the lock is free, or names no owner, as with readers and permits.
    pub holder: Option<Holder>,
    pub waiters: Vec<Waiter>,
}

#[derive(Serialize)]
pub struct Holder {
    pub thread: String,
    #[serde(flatten)]
    pub stack: HolderStack,
}

#[derive(Serialize)]
pub struct Waiter {
    pub thread: String,
    pub kind: &'static str,
    pub stack: Vec<String>,
}

impl Findings {
    pub fn new(
        pid: u32,
        Look {
            waits,
            deadlocks,
            hangs,
            analysis,
        }: &Look,
    ) -> Self {
        let tables = &analysis.tables;
        let mut by_lock: BTreeMap<analysis::Lock, Vec<&OpenWait>> = BTreeMap::new();
        for wait in waits.iter().filter(|wait| !wait.waiter.kind.is_idle()) {
            by_lock.entry(wait.waiter.lock).or_default().push(wait);
        }
        let mut locks: Vec<Lock> = by_lock
            .iter()
            .map(|(&lock, waits)| Lock::new(lock, waits, tables))
            .collect();
        locks.sort_by_key(|lock| Reverse(lock.waiters.len()));
        let cycle = |deadlock: &analysis::Deadlock| {
            let waiters = deadlock.waits.iter().map(|wait| wait.waiter);
            let (threads, locks) = waiters
                .map(|waiter| {
                    (
                        tables.thread_name(waiter.thread).into_owned(),
                        tables.lock_key(waiter.lock),
                    )
                })
                .unzip();
            Deadlock { threads, locks }
        };
        Self {
            pid,
            findings: Described::all(hangs, tables),
            deadlocks: deadlocks.iter().map(cycle).collect(),
            locks,
            caveats: analysis.summary.caveats(),
        }
    }
}

impl Lock {
    fn new(lock: analysis::Lock, waits: &[&OpenWait], tables: &Tables) -> Self {
        let holder = waits
            .iter()
            .find_map(|wait| wait.holder)
            .map(|holder| Holder {
                thread: tables.thread_name(holder.thread).into_owned(),
                stack: HolderStack::of(&holder, tables),
            });
        let waiter = |wait: &&OpenWait| Waiter {
            thread: tables.thread_name(wait.waiter.thread).into_owned(),
            kind: wait.waiter.kind.as_str(),
            stack: describe(wait.waiter.stack, tables),
        };
        let mut waiters: Vec<Waiter> = waits.iter().map(waiter).collect();
        waiters.sort_by(|a, b| a.thread.cmp(&b.thread));
        Self {
            lock: tables.lock_key(lock),
            class: tables.lock_class(lock),
            holder,
            waiters,
        }
    }
}
