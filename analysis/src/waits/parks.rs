//! Parks, unparks, conditions and sleep.

use evtrace_format::{LockKind, WaitFlags};

use super::Tracker;
use super::frames::StackFacts;
use super::mark::Release;
use super::purpose::Want;
use super::threads::{Activity, Rest};
use crate::tables::{Lock, Thread};
use crate::wait::{Outcome, WaitKind, Waiter};

pub(super) struct Park {
    pub thread: Thread,
    pub lock: Option<(Lock, LockKind)>,
    pub stack: StackFacts,
    pub owner: Option<Thread>,
    pub timeout: u64,
    pub flags: WaitFlags,
}

/// How a thread waits when it parks on a lock of this kind.
#[inline]
fn wait_kind(lock: LockKind, shared: bool) -> WaitKind {
    match lock {
        LockKind::Reentrant => WaitKind::ReentrantLock,
        LockKind::ReadWrite | LockKind::Stamped if shared => WaitKind::ReadLock,
        LockKind::ReadWrite | LockKind::Stamped => WaitKind::WriteLock,
        LockKind::Semaphore => WaitKind::Semaphore,
        LockKind::Synchronizer => WaitKind::Synchronizer,
        LockKind::Idle | LockKind::Monitor | LockKind::ClassMonitor | LockKind::ClassInit => {
            WaitKind::Park
        }
    }
}

impl Tracker {
    #[inline]
    pub(super) fn park(&mut self, park: Park) {
        let Park {
            thread,
            lock,
            mut stack,
            owner,
            timeout,
            flags,
        } = park;
        let ongoing = flags.has(WaitFlags::ONGOING);
        if ongoing && self.is_waiting(thread.id) {
            return;
        }
        let (lock, lock_kind) = lock.unwrap_or_else(|| {
            (
                self.catalog.stand_in("[no blocker]", &mut self.tables),
                LockKind::Idle,
            )
        });
        let mut again = flags.has(WaitFlags::AGAIN);
        let retaking = matches!(self.activity(thread.id),
            Activity::Woken(ticket) if ticket.lock == lock && self.logs.waiter(ticket).reentry);
        let on_condition = flags.has(WaitFlags::CONDITION) && !(again && retaking);
        let kind = if on_condition {
            WaitKind::Condition
        } else if lock_kind == LockKind::Reentrant && stack.purpose.fetches {
            stack.purpose.want = Want::Work;
            WaitKind::Park
        } else {
            wait_kind(lock_kind, stack.shared)
        };
        let reentry = !kind.is_idle() && (stack.awaiting || flags.has(WaitFlags::REENTRY));
        again |= reentry && retaking;
        let deadline = match timeout {
            _ if flags.has(WaitFlags::ABSOLUTE) => Some(0),
            0 => None,
            timeout => Some(self.now.saturating_add(timeout)),
        };
        let waiter = Waiter {
            thread,
            stack: stack.caller,
            lock,
            kind,
            reentry,
            pinned: flags.has(WaitFlags::PINNED),
        };
        let rest = Rest::new(self.now, deadline, stack.full, ongoing);
        // Only its stacks tell whether a semaphore is a resource or a signal.
        if kind.is_idle() || kind == WaitKind::Semaphore && stack.full.is_some() {
            self.begin_idle(waiter, rest, stack, again)
        } else {
            self.block(waiter, rest, owner, again)
        }
    }

    #[inline]
    pub(super) fn park_end(&mut self, thread: u64, interrupted: bool, owned: bool) {
        let waking = self.take_waking(thread);
        let now = self.now;
        let outcome = |rest: Rest| match waking {
            _ if interrupted => Outcome::GaveUp,
            Some(waking) if waking.interrupt => Outcome::GaveUp,
            None if rest.deadline.is_some_and(|deadline| deadline <= now) => Outcome::GaveUp,
            _ => Outcome::Acquired,
        };
        // One that gives up wakes the next in line, which may then give up too without another park.
        let is_in_vain = |deadline| deadline <= now || !waking.is_some_and(|it| it.is_release);
        match self.activity(thread) {
            // `await` returns only with the lock, however its park ended.
            Activity::Blocked(ticket, _) if self.logs.waiter(ticket).reentry => {
                self.resume_attempt(thread);
                self.wake(thread, ticket, Outcome::Acquired, waking);
            }
            Activity::Blocked(ticket, rest) if owned && rest.deadline.is_some_and(is_in_vain) => {
                self.wake(thread, ticket, Outcome::GaveUp, waking)
            }
            Activity::Blocked(ticket, rest) => self.wake(thread, ticket, outcome(rest), waking),
            Activity::Idle(waiter, rest) => {
                self.end_idle(waiter, rest, outcome(rest), waking);
                if waiter.kind != WaitKind::Semaphore
                    && waking.is_some_and(|waking| !waking.interrupt)
                {
                    // It did not count as waiting for the lock, but is next in line all the same.
                    self.logs.took_unqueued(waiter, now);
                }
            }
            Activity::Running | Activity::Woken(_) => {
                self.resume_attempt(thread);
                self.threads
                    .get_mut(thread)
                    .into_iter()
                    .for_each(|state| state.woke = now);
            }
        }
    }

    #[inline]
    pub(super) fn unpark(
        &mut self,
        by: Thread,
        target: u64,
        lock: Option<(Lock, LockKind)>,
        stack: StackFacts,
    ) {
        let waking = self.waking(by, target, &stack, false);
        let Some(state) = self.threads.get_mut(target) else {
            return;
        };
        state.waking = Some(waking);
        let lock = match (lock, state.activity) {
            (Some((lock, _)), _) => lock,
            (None, Activity::Blocked(ticket, _)) => ticket.lock,
            (None, _) => return,
        };
        if stack.unpark_is_release() && !wait_kind(self.tables.lock(lock).kind, false).is_idle() {
            self.logs.release(
                lock,
                self.now,
                Release::exact(by, stack.caller),
                &self.tables,
            );
        }
    }

    /// A signal that comes before its target has parked is ignored: that thread may never block.
    pub(super) fn condition_signal(
        &mut self,
        by: Thread,
        target: u64,
        lock: Lock,
        stack: StackFacts,
    ) {
        let kind = wait_kind(self.tables.lock(lock).kind, false);
        if let Activity::Idle(waiter, rest) = self.activity(target)
            && waiter.lock == lock
            && !kind.is_idle()
        {
            self.requeue(waiter, rest, kind, by, stack);
        }
    }

    pub(super) fn sleep(&mut self, thread: Thread, stack: StackFacts, timeout: u64) {
        let lock = self.catalog.stand_in("[sleep]", &mut self.tables);
        let kind = WaitKind::Sleep;
        let waiter = Waiter {
            thread,
            stack: stack.caller,
            lock,
            kind,
            reentry: false,
            pinned: false,
        };
        let deadline = Some(self.now.saturating_add(timeout));
        self.begin_idle(
            waiter,
            Rest::new(self.now, deadline, stack.full, false),
            stack,
            false,
        );
    }

    pub(super) fn sleep_end(&mut self, thread: u64) {
        if let Activity::Idle(waiter, rest) = self.activity(thread) {
            let interrupt = self.take_interrupt(thread);
            self.end_idle(waiter, rest, Outcome::GaveUp, interrupt);
        }
    }
}
