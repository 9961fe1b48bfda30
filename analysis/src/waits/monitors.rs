//! Monitors: enter, exit, wait and notify.

use evtrace_format::{LockKind, WaitFlags};

use super::Tracker;
use super::frames::StackFacts;
use super::mark::{Exit, Release};
use super::threads::{Activity, Rest};
use crate::tables::{Lock, Stack, Thread};
use crate::wait::{Outcome, WaitKind, Waiter};

impl Tracker {
    #[inline]
    pub(super) fn monitor_enter(
        &mut self,
        thread: Thread,
        (lock, lock_kind): (Lock, LockKind),
        stack: StackFacts,
        owner: Option<Thread>,
        flags: WaitFlags,
    ) {
        let ongoing = flags.has(WaitFlags::ONGOING);
        if ongoing && matches!(self.activity(thread.id), Activity::Blocked(..)) {
            return;
        }
        let class_init = lock_kind == LockKind::ClassInit;
        if class_init && self.is_parking(thread.id) {
            return;
        }
        let reentry = flags.has(WaitFlags::REENTRY) && !class_init;
        let again =
            flags.has(WaitFlags::AGAIN) || class_init || (reentry && self.is_retaking(thread.id));
        let waiter = Waiter {
            thread,
            stack: if reentry {
                stack.caller
            } else {
                stack.entering()
            },
            lock,
            kind: if class_init {
                WaitKind::ClassInit
            } else {
                WaitKind::Monitor
            },
            reentry,
            pinned: flags.has(WaitFlags::PINNED),
        };
        if let Activity::Idle(idle, rest) = self.activity(thread.id)
            && idle.lock == lock
        {
            // Some JVMs tell of the re-entry before they tell that the wait is over.
            self.end_idle(idle, rest, Outcome::GaveUp, None);
        }
        let rest = Rest::new(self.now, None, stack.full, ongoing);
        self.block(waiter, rest, owner, again);
    }

    #[inline]
    pub(super) fn monitor_entered(&mut self, thread: u64) {
        match self.activity(thread) {
            Activity::Blocked(..) if self.is_parking(thread) => {}
            Activity::Blocked(ticket, _) => self.wake(thread, ticket, Outcome::Acquired, None),
            // On JDK 25 a virtual thread's `wait` ends at its first try to take the monitor back.
            Activity::Woken(ticket) if self.is_retaking(thread) => {
                self.logs.resume(ticket, self.now, None);
                self.wake(thread, ticket, Outcome::Acquired, None);
            }
            _ => {}
        }
    }

    /// A virtual thread reports its park before it has run the JDK's code for that, in which it may
    /// have to wait for a class. That is part of the park, and does not end it.
    fn is_parking(&self, thread: u64) -> bool {
        match self.activity(thread) {
            Activity::Blocked(ticket, _) => !matches!(
                self.tables.lock(ticket.lock).kind,
                LockKind::Monitor | LockKind::ClassMonitor | LockKind::ClassInit
            ),
            Activity::Idle(waiter, _) => {
                waiter.thread.is_virtual && waiter.kind != WaitKind::ObjectWait
            }
            Activity::Running | Activity::Woken(_) => false,
        }
    }

    #[inline]
    pub(super) fn monitor_exit(
        &mut self,
        thread: Thread,
        lock: Lock,
        stack: StackFacts,
        uncertain_site: u32,
    ) {
        // Those who waited for a class wake each other, and have held nothing.
        if matches!(self.activity(thread.id), Activity::Woken(ticket) | Activity::Blocked(ticket, _) if ticket.lock == lock)
            && self.tables.lock(lock).kind == LockKind::ClassInit
        {
            return;
        }
        let exit = match uncertain_site {
            // A frame that holds no monitor cannot have released one.
            site if !stack.caller_is_synchronized && stack.full == stack.caller => {
                Exit::Impossible(site)
            }
            0 => Exit::Precise,
            site => Exit::Imprecise(site),
        };
        let release = Release {
            thread,
            stack: stack
                .monitor
                .filter(|_| exit == Exit::Precise)
                .or(stack.entering()),
            exit,
        };
        self.logs.release(lock, self.now, release, &self.tables);
    }

    pub(super) fn monitor_wait(
        &mut self,
        thread: Thread,
        (lock, lock_kind): (Lock, LockKind),
        stack: StackFacts,
        timeout: u64,
        flags: WaitFlags,
    ) {
        let ongoing = flags.has(WaitFlags::ONGOING);
        if ongoing && self.is_waiting(thread.id) {
            return;
        }
        let pinned = flags.has(WaitFlags::PINNED);
        let waiter = |kind| Waiter {
            thread,
            stack: stack.caller,
            lock,
            kind,
            reentry: false,
            pinned,
        };
        let deadline = (timeout != 0).then(|| self.now.saturating_add(timeout));
        let rest = Rest::new(self.now, deadline, stack.full, ongoing);
        if lock_kind == LockKind::ClassInit {
            return self.block(waiter(WaitKind::ClassInit), rest, None, true);
        }
        self.begin_idle(waiter(WaitKind::ObjectWait), rest, stack, false);
        // While a successor is on its way, the lock has probably been free for most of the time
        // since it was woken, so this release must not claim that time.
        if !ongoing && self.logs.is_held_with_waiters(lock) {
            let release = Release::exact(thread, stack.monitor.or(stack.caller));
            self.logs.release(lock, self.now, release, &self.tables);
        }
    }

    pub(super) fn monitor_waited(&mut self, thread: Thread, lock: Lock, timed_out: bool) {
        let interrupt = self.take_interrupt(thread.id);
        match self.activity(thread.id) {
            Activity::Blocked(ticket, _) => {
                self.resume_attempt(thread.id);
                self.wake(thread.id, ticket, Outcome::Acquired, None);
            }
            Activity::Idle(waiter, rest) if timed_out || interrupt.is_some() => {
                self.end_idle(waiter, rest, Outcome::GaveUp, interrupt);
            }
            Activity::Idle(waiter, rest) => {
                self.end_idle(waiter, rest, Outcome::Acquired, None);
                self.correct_notify(thread, waiter.stack, lock);
            }
            // Its wait began before the trace.
            Activity::Running if !timed_out => self.correct_notify(thread, None, lock),
            Activity::Running | Activity::Woken(_) => {}
        }
    }

    pub(super) fn monitor_notify(&mut self, by: Thread, lock: Lock, stack: StackFacts, all: bool) {
        let wait_set = self
            .wait_sets
            .range((lock, 0, 0)..=(lock, u64::MAX, u64::MAX));
        let chosen: Vec<u64> = wait_set
            .map(|&(_, _, thread)| thread)
            .take(if all { usize::MAX } else { 1 })
            .collect();
        for &thread in &chosen {
            if let Activity::Idle(waiter, rest) = self.activity(thread) {
                self.requeue(
                    waiter,
                    Rest {
                        presumed: !all,
                        ..rest
                    },
                    WaitKind::Monitor,
                    by,
                    stack,
                );
            }
        }
        self.notified = chosen;
    }

    fn is_retaking(&self, thread: u64) -> bool {
        matches!(self.activity(thread),
            Activity::Woken(ticket) | Activity::Blocked(ticket, _) if self.logs.waiter(ticket).reentry)
    }

    /// `woken` was notified though we took another thread for the longest waiter, as happens with
    /// waits that predate an attach. Left alone, the other would seem blocked for ever.
    fn correct_notify(&mut self, woken: Thread, stack: Option<Stack>, lock: Lock) {
        let mistaken = self.logs.reentries(lock).find_map(|ticket| {
            let waiter = self.logs.waiter(ticket);
            match self.activity(waiter.thread.id) {
                Activity::Blocked(_, rest) if rest.presumed => Some((ticket, waiter, rest)),
                _ => None,
            }
        });
        let Some((ticket, other, rest)) = mistaken else {
            return;
        };
        self.logs.reassign(
            ticket,
            Waiter {
                thread: woken,
                stack,
                ..other
            },
        );
        self.wake(woken.id, ticket, Outcome::Acquired, None);
        self.set_activity(other.thread.id, Activity::Running);
        let idle = Waiter {
            kind: WaitKind::ObjectWait,
            reentry: false,
            ..other
        };
        let stack = rest
            .stack
            .map(|full| StackFacts::of(full, &mut self.tables));
        self.begin_idle(
            idle,
            Rest::new(self.now, None, rest.stack, false),
            stack.unwrap_or_default(),
            true,
        );
    }
}
