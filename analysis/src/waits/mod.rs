//! Follows one recording's threads from event to event, and writes what they do with each lock
//! into that lock's log. Who is to blame is decided later.

mod carriers;
mod catalog;
mod channels;
mod deadlocks;
mod evidence;
mod frames;
mod id_map;
mod locking_frame;
mod log;
mod mark;
mod monitors;
mod owners;
mod parks;
mod phase;
mod purpose;
mod spells;
mod threads;
mod wakings;

use std::collections::BTreeSet;

use evtrace_format::{Definitions, Event, EventKind, LockId, LockKind, StackId, ThreadId};
use rustc_hash::FxHashSet;

use crate::tables::{Lock, Tables, Thread};
use crate::wait::Part;
use carriers::Carriers;
pub(crate) use carriers::Shortage;
use catalog::Catalog;
use channels::Channels;
pub(crate) use channels::{Attempt, Key};
pub(crate) use deadlocks::StalledPool;
use frames::StackFacts;
use id_map::IdMap;
pub(crate) use locking_frame::{LockingFrames, Precision, Sighted};
pub(crate) use log::Finished;
use log::Logs;
pub(crate) use mark::{Entry, Exit, Mark, Reading, Release, Sighting, Source, Taking};
pub(crate) use owners::Fate;
pub(crate) use phase::Phase;
pub(crate) use purpose::{Purpose, Want};
pub(crate) use spells::{Spell, Spells, State, cover};
use threads::ThreadState;
pub(crate) use wakings::Waking;

/// The state of one recording at the latest event.
#[derive(Default)]
pub(crate) struct Tracker {
    pub tables: Tables,
    pub logs: Logs,
    pub channels: Channels,
    pub spells: Spells,
    pub carriers: Carriers,
    /// When the recording began.
    pub start: u64,
    /// The time of the latest event.
    pub now: u64,
    /// Idle waits that have ended, for the caller to take. `None` if they are not wanted.
    pub idle_waits: Option<Vec<(Finished, Part)>>,
    catalog: Catalog,
    threads: IdMap<ThreadState>,
    /// The platform threads that have ended.
    ended: FxHashSet<u64>,
    /// The threads in `Object.wait`, by monitor and then in the order in which `notify` picks them.
    wait_sets: BTreeSet<(Lock, u64, u64)>,
    notified: Vec<u64>,
    /// The ends of the losses that are under way, and whose events they concern.
    losses: BTreeSet<(u64, Option<u64>)>,
}

impl Tracker {
    pub fn new(tables: Tables, start: u64, wants_idle: bool) -> Self {
        Self {
            tables,
            start,
            now: start,
            idle_waits: wants_idle.then(Vec::new),
            ..Self::default()
        }
    }

    #[inline]
    pub fn advance(&mut self, time: u64) {
        if !self.losses.is_empty() {
            self.end_losses(time);
        }
        self.now = self.now.max(time);
    }

    /// Takes in an event that happened `now`.
    #[inline]
    pub fn track(&mut self, event: &Event, definitions: &Definitions) {
        match (event.kind, event.thread) {
            (EventKind::HolderSample { .. }, _) => self.holder_sample(event.kind, definitions),
            (EventKind::Lost { until, .. }, thread) => {
                self.begin_loss(thread.map(ThreadId::get), until.0)
            }
            (EventKind::MetadataReset, _) => self.catalog.forget_stacks(),
            (EventKind::CarrierQueue { queued, carriers }, _) => {
                self.carriers.look(self.now, queued, carriers)
            }
            (EventKind::ReleaseSite { stack, frame }, _) => {
                self.note_release_site(stack, frame, definitions)
            }
            (EventKind::ReturnSite { stack, frame }, _) => {
                if let Some(full) = self.stack(Some(stack), definitions).full {
                    self.logs.frames.learn_gives_back(full, frame.is_some());
                }
            }
            (kind, Some(thread)) => self.track_thread(thread, kind, definitions),
            (_, None) => {}
        }
    }

    #[inline]
    fn track_thread(&mut self, id: ThreadId, kind: EventKind, definitions: &Definitions) {
        match kind {
            EventKind::ParkBegin {
                lock,
                stack,
                owner,
                timeout,
                flags,
            } => {
                let park = parks::Park {
                    thread: self.thread(id, definitions),
                    lock: lock.map(|lock| self.lock(lock, definitions)),
                    stack: self.stack(stack, definitions),
                    owner: owner.map(|owner| self.thread(owner, definitions)),
                    timeout,
                    flags,
                };
                self.park(park);
            }
            EventKind::ParkEnd { interrupted, owned } => {
                self.park_end(id.get(), interrupted, owned)
            }
            EventKind::Unpark {
                target,
                lock,
                stack,
            } => {
                let by = self.thread(id, definitions);
                let lock = lock.map(|lock| self.lock(lock, definitions));
                let stack = self.stack(stack, definitions);
                let target = self.thread(target, definitions);
                self.unpark(by, target.id, lock, stack);
            }
            EventKind::ConditionSignal {
                lock,
                target,
                stack,
            } => {
                let (by, (lock, _), stack) = self.resolve(id, lock, stack, definitions);
                self.condition_signal(by, target.get(), lock, stack);
            }
            EventKind::SleepBegin { stack, timeout } => {
                let (thread, stack) =
                    (self.thread(id, definitions), self.stack(stack, definitions));
                self.sleep(thread, stack, timeout.0);
            }
            EventKind::Pinned { lock } => {
                let lock = lock.map(|lock| self.lock(lock, definitions).0);
                self.pin(id.get(), lock);
            }
            EventKind::SleepEnd => self.sleep_end(id.get()),
            EventKind::MonitorEnter {
                lock,
                stack,
                owner,
                flags,
            } => {
                let (thread, lock, stack) = self.resolve(id, lock, stack, definitions);
                let owner = owner.map(|owner| self.thread(owner, definitions));
                self.monitor_enter(thread, lock, stack, owner, flags);
            }
            EventKind::MonitorEntered { .. } => self.monitor_entered(id.get()),
            EventKind::MonitorExit {
                lock,
                stack,
                uncertain_site,
            } => {
                let (thread, (lock, _), stack) = self.resolve(id, lock, stack, definitions);
                self.monitor_exit(thread, lock, stack, uncertain_site);
            }
            EventKind::MonitorWait {
                lock,
                stack,
                timeout,
                flags,
            } => {
                let (thread, lock, stack) = self.resolve(id, lock, stack, definitions);
                self.monitor_wait(thread, lock, stack, timeout.0, flags);
            }
            EventKind::MonitorWaited { lock, timed_out } => {
                let (thread, (lock, _), _) = self.resolve(id, lock, None, definitions);
                self.monitor_waited(thread, lock, timed_out);
            }
            EventKind::MonitorNotify { lock, stack, all } => {
                let (by, (lock, _), stack) = self.resolve(id, lock, stack, definitions);
                self.monitor_notify(by, lock, stack, all);
            }
            EventKind::ThreadInterrupt { target } => {
                let by = self.thread(id, definitions);
                self.interrupt(by, target.get());
            }
            EventKind::ThreadNameChange { name } => {
                if let Some(name) = definitions.text(name) {
                    self.thread(id, definitions);
                    self.rename(id.get(), name);
                }
            }
            EventKind::ThreadFork { target } => {
                let (parent, child) = (
                    self.thread(id, definitions),
                    self.thread(target, definitions),
                );
                self.fork(parent, child);
            }
            EventKind::ThreadSample { .. }
            | EventKind::SharedHolder { .. }
            | EventKind::PoolWorker { .. }
            | EventKind::TaskRunner { .. }
            | EventKind::CarrierUse { .. } => {
                let thread = self.thread(id, definitions);
                self.note_thread(thread, kind, definitions);
            }
            EventKind::ThreadExit => self.exit(id.get()),
            _ => {}
        }
    }

    #[inline]
    fn resolve(
        &mut self,
        thread: ThreadId,
        lock: LockId,
        stack: Option<StackId>,
        definitions: &Definitions,
    ) -> (Thread, (Lock, LockKind), StackFacts) {
        (
            self.thread(thread, definitions),
            self.lock(lock, definitions),
            self.stack(stack, definitions),
        )
    }

    /// The thread under its current name. From here on it has a state.
    #[inline]
    pub fn thread(&mut self, id: ThreadId, definitions: &Definitions) -> Thread {
        match self.threads.get(id.get()) {
            Some(state) => state.thread,
            None => self.add_thread(id, definitions),
        }
    }

    #[cold]
    fn add_thread(&mut self, id: ThreadId, definitions: &Definitions) -> Thread {
        let thread = catalog::describe_thread(id, definitions, &mut self.tables);
        self.threads.insert(thread.id, ThreadState::new(thread));
        thread
    }

    #[inline]
    fn lock(&mut self, id: LockId, definitions: &Definitions) -> (Lock, LockKind) {
        self.catalog.lock(id, definitions, &mut self.tables)
    }

    #[inline]
    pub fn stack(&mut self, id: Option<StackId>, definitions: &Definitions) -> StackFacts {
        self.catalog.stack(id, definitions, &mut self.tables)
    }
}
