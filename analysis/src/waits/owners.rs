//! Who owns a lock now: samples, chains of waiting owners, open waits and deadlocks.

use evtrace_format::{Definitions, EventKind, LockKind, Owner, SampleSource};
use rustc_hash::FxHashSet;

use super::Tracker;
use super::log::Ticket;
use super::mark::{Mark, Reading, Sighting, Source};
use super::threads::{Activity, Rest};
use crate::tables::{Cause, CauseRef, Lock, Stack, Thread};
use crate::wait::{Deadlock, OpenWait};

/// Chains of waiting owners are followed this far, which also ends the walk round a cycle.
const LONGEST_CHAIN: usize = 16;
/// An event's time and the owner that it names are not read at one instant, so a cycle among
/// running threads can be an illusion. It has to stand this long.
const SHORTEST_DEADLOCK_NS: u64 = 5_000_000;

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
            thread,
            stack: stack.or(resting_at)?,
            certain: None,
            finer: None,
            source,
            cause,
        })
    }

    /// The agent cannot always tell which class is being initialized, but the holder's stack can.
    fn name_initialization(&mut self, lock: Lock, seen: &Sighting) {
        if !self.tables.name(self.tables.lock(lock).class).is_empty() {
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

    /// The cycles among the open waits.
    pub fn deadlocks(&mut self) -> Vec<Deadlock> {
        let mut deadlocks = Vec::new();
        let mut visited = FxHashSet::default();
        for first in self.blocked_threads() {
            let mut path = Vec::new();
            let mut next = Some(first);
            while let Some(thread) = next.filter(|&thread| visited.insert(thread)) {
                path.push(thread);
                next = self.stuck_behind(thread).map(|owner| owner.id);
            }
            let Some(start) = path.iter().position(|&thread| Some(thread) == next) else {
                continue;
            };
            let cycle = &path[start..];
            let has_stood =
                |rest: Rest| rest.ongoing || self.now - rest.since >= SHORTEST_DEADLOCK_NS;
            if cycle
                .iter()
                .filter_map(|&thread| self.blocked(thread))
                .all(|(_, rest)| has_stood(rest))
            {
                let mut waits: Vec<OpenWait> = cycle
                    .iter()
                    .filter_map(|&thread| self.open_wait(thread))
                    .collect();
                let oldest = (0..waits.len()).min_by_key(|&index| waits[index].since);
                waits.rotate_left(oldest.unwrap_or(0));
                deadlocks.push(Deadlock { waits });
            }
        }
        deadlocks
    }

    /// The owner that `thread` waits for without a timeout, if that owner is blocked too and was
    /// seen with the lock since it blocked. It cannot have let go after that.
    fn stuck_behind(&self, thread: u64) -> Option<Thread> {
        let (ticket, _) = self.blocked(thread).filter(|(ticket, rest)| {
            rest.deadline.is_none() && !(rest.presumed && self.logs.released_since(*ticket))
        })?;
        let owner = self
            .logs
            .owner(ticket.lock)
            .filter(|owner| owner.thread.id != thread)?;
        let (_, rest) = self.blocked(owner.thread.id)?;
        (rest.ongoing || owner.seen >= rest.since).then_some(owner.thread)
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

    fn open_wait(&mut self, thread: u64) -> Option<OpenWait> {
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

    fn blocked(&self, thread: u64) -> Option<(Ticket, Rest)> {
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
