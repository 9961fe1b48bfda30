//! Finds the threads that wait for ever: in a circle, for their own pool, or for the carriers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracker;
use super::threads::{Activity, Rest};
use crate::tables::{Lock, Thread};
use crate::wait::{Deadlock, DeadlockKind, Holder, OpenWait, WaitKind, Waiter};

/// An event's time and the owner that it names are not read at one instant, so a cycle among
/// running threads can be an illusion. It has to stand this long.
pub(super) const SHORTEST_DEADLOCK_NS: u64 = 5_000_000;

/// What the agent found out about a thread's long wait for a future.
#[derive(Clone, Copy, Default)]
pub(super) struct Awaited {
    pub runner: Option<Thread>,
    pub pool: Option<Pool>,
}

/// The executor that the thread works for.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    pub lock: Lock,
    pub workers: u32,
    pub queued: u64,
    pub own_task: bool,
}

/// An executor with queued tasks, all of whose workers wait for futures.
pub(crate) struct StalledPool {
    pub waits: Vec<OpenWait>,
    pub queued: u64,
    /// Whether they are known to wait, without a timeout, for those very tasks.
    pub is_deadlock: bool,
}

impl Tracker {
    /// The deadlocks that stand now.
    pub fn deadlocks(&mut self) -> Vec<Deadlock> {
        let mut deadlocks = self.cycles();
        let pools = self
            .stalled_pools()
            .into_iter()
            .filter(|pool| pool.is_deadlock);
        deadlocks.extend(pools.map(|pool| Deadlock {
            kind: DeadlockKind::Pool,
            waits: pool.waits,
        }));
        deadlocks.extend(self.carriers_deadlock());
        deadlocks
    }

    pub fn stalled_pools(&mut self) -> Vec<StalledPool> {
        let mut by_pool: FxHashMap<Lock, Vec<(u64, Pool)>> = FxHashMap::default();
        for thread in self.threads.ids() {
            if let Some(pool) = self.awaited(thread).and_then(|(_, awaited)| awaited.pool) {
                by_pool.entry(pool.lock).or_default().push((thread, pool));
            }
        }
        let mut pools: Vec<_> = by_pool.into_values().collect();
        pools.retain(|workers| {
            (workers.iter())
                .all(|(_, pool)| pool.queued > 0 && pool.workers as usize <= workers.len())
        });
        pools.sort_by_key(|workers| workers[0].0);
        let stalled = |workers: Vec<(u64, Pool)>| {
            let is_inside = |thread: Thread| workers.iter().any(|&(worker, _)| worker == thread.id);
            let is_deadlock = workers.iter().all(|&(thread, pool)| {
                self.awaited(thread).is_some_and(|(rest, awaited)| {
                    rest.deadline.is_none()
                        && (pool.own_task || awaited.runner.is_some_and(is_inside))
                })
            });
            let mut waits: Vec<_> = workers
                .iter()
                .filter_map(|&(id, _)| self.future_wait(id))
                .collect();
            close_ring(&mut waits);
            StalledPool {
                waits,
                queued: workers[0].1.queued,
                is_deadlock,
            }
        };
        pools.into_iter().map(stalled).collect()
    }

    fn cycles(&mut self) -> Vec<Deadlock> {
        let mut deadlocks = Vec::new();
        let mut visited = FxHashSet::default();
        for first in self.threads.ids() {
            let mut path = Vec::new();
            let mut next = self.stuck_behind(first).map(|_| first);
            while let Some(thread) = next.filter(|&thread| visited.insert(thread)) {
                path.push(thread);
                next = self.stuck_behind(thread).map(|owner| owner.id);
            }
            let Some(start) = path.iter().position(|&thread| Some(thread) == next) else {
                continue;
            };
            let cycle = &path[start..];
            if cycle.iter().all(|&thread| self.has_stood(thread)) {
                let mut waits: Vec<OpenWait> = cycle
                    .iter()
                    .filter_map(|&thread| self.link(thread))
                    .collect();
                let oldest = (0..waits.len()).min_by_key(|&index| waits[index].since);
                waits.rotate_left(oldest.unwrap_or(0));
                let kind = DeadlockKind::Cycle;
                deadlocks.push(Deadlock { kind, waits });
            }
        }
        deadlocks
    }

    /// Every carrier is pinned by a thread that waits for a lock, which a virtual thread without a
    /// carrier has, or is next in line for.
    fn carriers_deadlock(&mut self) -> Option<Deadlock> {
        self.carriers.are_all_pinned().then_some(())?;
        let pinned: Vec<u64> = self
            .carriers
            .latest
            .uses
            .iter()
            .map(|each| each.thread.id)
            .collect();
        let is_unmounted = |thread: Thread| thread.is_virtual && !pinned.contains(&thread.id);
        let mut waits = Vec::new();
        for &thread in &pinned {
            let (ticket, rest) = self.blocked(thread)?;
            let since = self.logs.since(ticket);
            let is_ahead = |wait: &&super::Finished| {
                (wait.start <= since || rest.ongoing)
                    && is_unmounted(wait.waiter.thread)
                    && self.blocked(wait.waiter.thread.id).is_some()
            };
            let needs_a_carrier = match self.logs.owner(ticket.lock) {
                Some(owner) => owner.thread.is_virtual,
                None => self.logs.waits(ticket.lock).any(|wait| is_ahead(&wait)),
            };
            (needs_a_carrier && rest.deadline.is_none() && self.has_stood(thread)).then_some(())?;
            waits.push(self.open_wait(thread)?);
        }
        let kind = DeadlockKind::Carriers;
        Some(Deadlock { kind, waits })
    }

    /// The thread that `thread` waits for without a timeout, if that one waits too and was seen with
    /// the lock or the task since it began to. It cannot have let go after that.
    fn stuck_behind(&self, thread: u64) -> Option<Thread> {
        let Some((ticket, rest)) = self.blocked(thread) else {
            let (rest, awaited) = self.awaited(thread)?;
            return awaited.runner.filter(|_| rest.deadline.is_none());
        };
        (rest.deadline.is_none() && !(rest.presumed && self.logs.released_since(ticket)))
            .then_some(())?;
        let is_writer = self.logs.waiter(ticket).kind == WaitKind::WriteLock;
        let owner = self
            .logs
            .owner(ticket.lock)
            .filter(|owner| owner.thread.id != thread);
        let readers = self
            .logs
            .readers(ticket.lock)
            .iter()
            .copied()
            .filter(|_| is_writer);
        let stopped = owner.into_iter().chain(readers).filter(|owner| {
            self.rest(owner.thread.id)
                .is_some_and(|rest| rest.ongoing || owner.seen >= rest.since)
        });
        let stopped = stopped.map(|owner| owner.thread);
        stopped.min_by_key(|owner| (owner.id != thread, self.blocked(owner.id).is_none()))
    }

    /// A wait in a cycle, with the next thread as its holder.
    fn link(&mut self, thread: u64) -> Option<OpenWait> {
        let next = self.stuck_behind(thread)?;
        let wait = self
            .open_wait(thread)
            .or_else(|| self.future_wait(thread))?;
        let holder = match wait.holder {
            Some(holder) if holder.thread.id == next.id => holder,
            _ if wait.waiter.kind == WaitKind::Result => self.waiting_holder(next),
            _ => (self.reader(wait.waiter.lock, next)).unwrap_or(Holder::at(next, None)),
        };
        let holder = Some(holder);
        Some(OpenWait { holder, ..wait })
    }

    fn waiting_holder(&self, thread: Thread) -> Holder {
        let stack = self.rest(thread.id).and_then(|rest| rest.stack);
        Holder::at(thread, stack.map(|stack| self.tables.own_frame(stack)))
    }

    fn future_wait(&self, thread: u64) -> Option<OpenWait> {
        let Activity::Idle(waiter, rest) = self.activity(thread) else {
            return None;
        };
        Some(OpenWait {
            waiter: Waiter {
                kind: WaitKind::Result,
                stack: self.waiting_holder(waiter.thread).stack,
                ..waiter
            },
            since: rest.since,
            timed: rest.deadline.is_some(),
            holder: None,
        })
    }

    fn awaited(&self, thread: u64) -> Option<(Rest, Awaited)> {
        Some((
            self.rest(thread)?,
            *self.threads.get(thread)?.awaited.as_deref()?,
        ))
    }

    fn has_stood(&self, thread: u64) -> bool {
        self.rest(thread)
            .is_some_and(|rest| rest.ongoing || self.now - rest.since >= SHORTEST_DEADLOCK_NS)
    }
}

/// Any worker would do for each, so the next one is named.
fn close_ring(waits: &mut [OpenWait]) {
    for index in 0..waits.len() {
        let next = waits[(index + 1) % waits.len()].waiter;
        waits[index].holder = Some(Holder::at(next.thread, next.stack));
    }
}
