//! Who owns a lock now: samples, chains of waiting owners, and open waits.

use evtrace_format::{Definitions, EventKind, LockKind, Owner, SampleSource};

use super::Tracker;
use super::deadlocks::SHORTEST_DEADLOCK_NS;
use super::log::Ticket;
use super::mark::{Mark, Reading, Sighting, Source};
use super::threads::{Activity, Rest};
use crate::tables::{Cause, CauseRef, Lock, Stack, Thread};
use crate::wait::{Holder, OpenWait};

/// Chains of waiting owners are followed this far, which also ends the walk round a cycle.
const LONGEST_CHAIN: usize = 16;

/// What has become of a thread that still owns a lock, and has left the code that took it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    MovedOn,
    Idle,
    Ended,
}

impl Tracker {
    pub(super) fn holder_sample(&mut self, sample: EventKind, definitions: &Definitions) {
        let EventKind::HolderSample {
            lock,
            owner,
            stack,
            source,
            uncertain_frames,
            finer_stack,
        } = sample
        else {
            return;
        };
        let (lock, kind) = self.lock(lock, definitions);
        let reading = match owner {
            Owner::Free => Reading::Free,
            Owner::Unnamed => Reading::Unnamed,
            Owner::Running(thread) => Reading::Running(self.thread(thread, definitions)),
            Owner::Resting(thread) => Reading::Resting(self.thread(thread, definitions)),
        };
        let stack = self.stack(stack, definitions).full;
        let counts = &mut self.tables.lock_mut(lock).samples;
        counts.stacks += u64::from(stack.is_some());
        if matches!(source, SampleSource::Read | SampleSource::Dump) {
            counts.owners += 1;
            self.logs.note(lock, self.now, Mark::Read(reading));
        }
        let Some(thread) = reading.thread() else {
            return;
        };
        let source = match source {
            SampleSource::Signal => Source::Signal,
            _ => Source::Walk,
        };
        if let Some(mut seen) = self.sighting(lock, thread, stack, source) {
            seen.finer = self.stack(finer_stack, definitions).full;
            if let Some((stack, inlined)) = stack.zip(uncertain_frames.checked_sub(1)) {
                seen.certain = self
                    .tables
                    .prefixes(stack)
                    .take(inlined as usize + 1)
                    .last();
            }
            if kind == LockKind::ClassInit {
                self.name_initialization(lock, &seen);
            }
            self.logs.note(lock, self.now, Mark::Seen(seen));
        }
    }

    /// Where the owner of `lock` is now. One that is asleep or blocked elsewhere needs no sampled
    /// `stack`, since it gave us its own when it stopped.
    fn sighting(
        &mut self,
        lock: Lock,
        thread: Thread,
        stack: Option<Stack>,
        source: Source,
    ) -> Option<Sighting> {
        let (resting_at, cause) = match self.activity(thread.id) {
            Activity::Idle(waiter, rest) if waiter.lock != lock => (rest.stack, None),
            Activity::Blocked(ticket, rest) if ticket.lock != lock => {
                (rest.stack, Some(self.root_cause(lock, ticket.lock)))
            }
            _ => (None, None),
        };
        Some(Sighting {
            cause,
            ..Sighting::plain(thread, stack.or(resting_at)?, source)
        })
    }

    /// The agent cannot always tell which class is being initialized, but the holder's stack can.
    fn name_initialization(&mut self, lock: Lock, seen: &Sighting) {
        if !self.tables.text(self.tables.lock(lock).class).is_empty() {
            return;
        }
        let holder = self.logs.locate(lock, seen, &mut self.tables);
        if let Some(initializer) = holder.stack.filter(|_| !holder.inferred) {
            let class = self.tables.top_method(initializer).class.clone();
            self.tables.lock_mut(lock).class = self.tables.intern_name(&class);
        }
    }

    /// The waits for locks that are open now, the oldest first.
    pub fn open_waits(&mut self) -> Vec<OpenWait> {
        let blocked = self.blocked_threads();
        let mut waits: Vec<OpenWait> = blocked
            .into_iter()
            .filter_map(|thread| self.open_wait(thread))
            .collect();
        waits.sort_by_key(|wait| wait.since);
        waits
    }

    /// Since when threads have waited for `lock` without its changing hands, and the longest wait
    /// in which one got it.
    pub fn progress(&self, lock: Lock) -> (u64, u64) {
        (
            self.logs.standing_since(lock).unwrap_or(self.now),
            self.tables.lock(lock).longest_ns,
        )
    }

    /// What has become of the owner of `lock`, unless it may still be where it took it.
    pub fn fate(&self, lock: Lock) -> Option<Fate> {
        let can_leak = matches!(
            self.tables.lock(lock).kind,
            LockKind::Reentrant | LockKind::ReadWrite | LockKind::Synchronizer
        );
        let owner = self
            .logs
            .owner(lock)
            .or(self.logs.readers(lock).first().copied())
            .filter(|_| can_leak)?;
        let state = self.threads.get(owner.thread.id);
        let is_idle = state.is_some_and(|state| match state.activity {
            Activity::Idle(_, rest) if state.purpose.is_unemployed => {
                rest.ongoing || owner.seen >= rest.since + SHORTEST_DEADLOCK_NS
            }
            _ => false,
        });
        let stack = owner.sighting.map(|seen| seen.stack);
        match stack.and_then(|stack| self.logs.frames.release_site(stack)) {
            // Unless it was seen with the lock since it took it, it may have let go unseen.
            _ if !self.is_alive(owner.thread) => (owner.took_at.is_none()
                || owner.seen > self.progress(lock).0)
                .then_some(Fate::Ended),
            _ if is_idle => Some(Fate::Idle),
            Some(None) => Some(Fate::MovedOn),
            _ => None,
        }
    }

    /// Where `thread` holds `lock` to read, if it was seen to.
    pub(super) fn reader(&mut self, lock: Lock, thread: Thread) -> Option<Holder> {
        let reader = *self
            .logs
            .readers(lock)
            .iter()
            .find(|each| each.thread.id == thread.id)?;
        Some(self.logs.describe(lock, reader, &mut self.tables))
    }

    /// Where the chain ends that leads from the owner of `first` to `lock`, and on.
    fn root_cause(&mut self, first: Lock, mut lock: Lock) -> CauseRef {
        for _ in 0..LONGEST_CHAIN {
            match self
                .logs
                .owner(lock)
                .and_then(|owner| self.blocked(owner.thread.id))
            {
                Some((next, _)) if next.lock != lock && next.lock != first => lock = next.lock,
                _ => break,
            }
        }
        let holder = self.logs.holder(lock, &mut self.tables);
        // A whole stack is cut at its locking frame later, when more sites are known.
        let stack = holder.and_then(|holder| {
            if holder.inferred {
                holder.doing
            } else {
                holder.stack
            }
        });
        self.tables.intern_cause(Cause {
            lock,
            thread: holder.map(|holder| holder.thread),
            stack,
        })
    }

    pub(super) fn open_wait(&mut self, thread: u64) -> Option<OpenWait> {
        let (ticket, rest) = self.blocked(thread)?;
        let holder = self.logs.holder(ticket.lock, &mut self.tables);
        let mut holder = holder.filter(|holder| holder.thread.id != thread);
        // Its sample may predate the news that it is blocked, or it may have none.
        if let Some(unsure) = holder.filter(|holder| {
            holder.stack.is_none() || holder.doing.is_some() && holder.cause.is_none()
        }) && self.blocked(unsure.thread.id).is_some()
            && let Some(seen) = self.sighting(ticket.lock, unsure.thread, None, Source::Walk)
        {
            holder = Some(self.logs.locate(ticket.lock, &seen, &mut self.tables));
        }
        let waiter = self.logs.waiter(ticket);
        let method = waiter.stack.map(|stack| self.tables.top(stack).method);
        let taken_in = &mut self.tables.lock_mut(waiter.lock).taken_in;
        *taken_in = taken_in.or(method);
        Some(OpenWait {
            waiter,
            since: self.logs.since(ticket),
            timed: rest.deadline.is_some(),
            holder,
        })
    }

    pub(super) fn blocked(&self, thread: u64) -> Option<(Ticket, Rest)> {
        match self.activity(thread) {
            Activity::Blocked(ticket, rest) => Some((ticket, rest)),
            _ => None,
        }
    }

    fn blocked_threads(&self) -> Vec<u64> {
        let mut threads = self.threads.ids();
        threads.retain(|&id| self.blocked(id).is_some());
        threads
    }
}
