//! The waits that are open, each monitor's wait set, and the monitor dump that they make.

use std::collections::{BTreeMap, BTreeSet};

use evtrace_format::{Definitions, LockId, LockKind, Nanos, Owner, StackId, ThreadId};
use rustc_hash::FxHashMap;

use super::{LockState, Waiter};

/// What a thread waits in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaitKind {
    Park,
    /// A park in `Condition.await`, before the signal.
    Condition,
    Monitor,
    /// Taking a monitor back after `Object.wait`.
    Reentry,
    /// `Object.wait`, before the notification.
    WaitSet,
    /// `Object.wait`, after the notification.
    Notified,
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub kind: WaitKind,
    pub lock: Option<LockId>,
    pub stack: Option<StackId>,
    pub since: Nanos,
    /// Who had the monitor when the thread blocked on it.
    pub owner: Option<ThreadId>,
}

#[derive(Default)]
pub(super) struct Waits {
    open: FxHashMap<ThreadId, Wait>,
    /// HotSpot notifies the longest waiter, which this order puts first for each lock.
    wait_sets: BTreeSet<(Option<LockId>, Nanos, ThreadId)>,
    /// What the samples for the next dump have found.
    owners: FxHashMap<LockId, (Option<ThreadId>, Option<StackId>)>,
}

impl Waits {
    pub fn get(&self, thread: ThreadId) -> Option<Wait> {
        self.open.get(&thread).copied()
    }

    pub fn begin(&mut self, thread: ThreadId, wait: Wait) {
        self.end(thread);
        if wait.kind == WaitKind::WaitSet {
            self.wait_sets.insert((wait.lock, wait.since, thread));
        }
        self.open.insert(thread, wait);
    }

    pub fn end(&mut self, thread: ThreadId) -> Option<Wait> {
        let wait = self.open.remove(&thread)?;
        if wait.kind == WaitKind::WaitSet {
            self.wait_sets.remove(&(wait.lock, wait.since, thread));
        }
        Some(wait)
    }

    /// Takes the longest waiter out of the monitor's wait set.
    pub fn notify(
        &mut self,
        lock: LockId,
        time: Nanos,
        owner: Option<ThreadId>,
    ) -> Option<(ThreadId, Wait)> {
        let lowest = (Some(lock), Nanos(0), ThreadId::new(1)?);
        let &(_, _, thread) = self
            .wait_sets
            .range(lowest..)
            .next()
            .filter(|first| first.0 == Some(lock))?;
        let wait = Wait {
            kind: WaitKind::Notified,
            since: time,
            owner,
            ..self.get(thread)?
        };
        self.begin(thread, wait);
        Some((thread, wait))
    }

    pub fn note_owner(&mut self, lock: LockId, owner: Owner, stack: Option<StackId>) {
        let thread = match owner {
            Owner::Running(thread) | Owner::Resting(thread) => Some(thread),
            Owner::Free | Owner::Unnamed => None,
        };
        self.owners.insert(lock, (thread, stack));
    }

    pub fn dump(&mut self, definitions: &Definitions) -> Vec<LockState> {
        let owners = std::mem::take(&mut self.owners);
        let mut waits: Vec<_> = self.open.iter().collect();
        waits.sort_by_key(|&(&thread, wait)| (wait.since, thread));
        let mut locks = BTreeMap::new();
        for (&thread, wait) in waits {
            let Some(lock) = wait.lock.filter(|&lock| is_lock(lock, definitions)) else {
                continue;
            };
            let (owner, owner_stack) = owners.get(&lock).copied().unwrap_or_default();
            let state = locks.entry(lock).or_insert_with(|| LockState {
                lock,
                owner,
                owner_stack,
                entering: Vec::new(),
                waiting: Vec::new(),
            });
            let waiters = match wait.kind {
                WaitKind::WaitSet | WaitKind::Condition => &mut state.waiting,
                _ => &mut state.entering,
            };
            waiters.push(Waiter {
                thread,
                since: wait.since,
                stack: wait.stack,
            });
        }
        locks.into_values().collect()
    }
}

/// Whether the blocker is a lock, and not a latch, a future or the like.
pub(super) fn is_lock(lock: LockId, definitions: &Definitions) -> bool {
    definitions
        .lock(lock)
        .is_none_or(|lock| lock.kind != LockKind::Idle)
}
