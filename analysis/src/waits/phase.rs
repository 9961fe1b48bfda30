//! What the tracker knows of each thread, for a reader that lists events and blames nobody.

use super::Tracker;
use super::threads::Activity;
use crate::wait::WaitKind;

/// The wait that a thread is in, or has just woken from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Phase {
    pub since: u64,
    /// Whether it waits for a `notify` or a `signal`, and not for the lock.
    pub awaits_signal: bool,
    /// Whether it takes the lock back after one of those.
    pub reentry: bool,
    pub is_over: bool,
}

impl Tracker {
    pub fn phase(&self, thread: u64) -> Option<Phase> {
        let (waiter, since, is_over) = match self.activity(thread) {
            Activity::Running => return None,
            Activity::Idle(waiter, rest) => (waiter, rest.since, false),
            Activity::Blocked(ticket, _) => {
                (self.logs.waiter(ticket), self.logs.since(ticket), false)
            }
            Activity::Woken(ticket) => (self.logs.waiter(ticket), self.logs.since(ticket), true),
        };
        Some(Phase {
            since,
            awaits_signal: matches!(waiter.kind, WaitKind::ObjectWait | WaitKind::Condition),
            reentry: waiter.reentry,
            is_over,
        })
    }

    /// The threads that the latest `notify` or `notifyAll` picked.
    pub fn notified(&self) -> &[u64] {
        &self.notified
    }

    /// Drops all that only blame would need.
    pub fn forget_evidence(&mut self) {
        for lock in self.logs.locks() {
            self.hand_over(lock, self.logs.marks(lock).len(), u64::MAX, |_, _| {});
        }
        self.forget_finished();
        self.forget_stalls_before(self.now);
        self.carriers = Default::default();
    }
}
