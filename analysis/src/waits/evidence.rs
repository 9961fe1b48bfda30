//! Takes in what the agent's own threads found out about the application's.

use evtrace_format::{Definitions, EventKind, LockId, StackId, ThreadId};

use super::Tracker;
use super::deadlocks::Pool;
use super::mark::{Sighting, Source};
use super::spells::{Spell, State};
use crate::tables::Thread;
use crate::wait::{WaitKind, Waiter};

impl Tracker {
    #[cold]
    pub(super) fn note_thread(
        &mut self,
        thread: Thread,
        kind: EventKind,
        definitions: &Definitions,
    ) {
        match kind {
            EventKind::ThreadSample { stack, running } if !self.is_waiting(thread.id) => {
                let sample = Spell {
                    start: self.now,
                    end: self.now,
                    stack: self.stack(stack, definitions).full,
                    state: if running {
                        State::Running
                    } else {
                        State::InCall
                    },
                };
                self.spells.add(thread, sample);
            }
            EventKind::SharedHolder { lock, stack } => {
                let (lock, _) = self.lock(lock, definitions);
                let stack = self.stack(stack, definitions).full;
                let stack = stack.or_else(|| self.rest(thread.id)?.stack);
                let sighting = stack.map(|stack| Sighting::plain(thread, stack, Source::Walk));
                self.logs.add_reader(lock, self.now, thread, sighting);
            }
            EventKind::PoolWorker {
                pool,
                workers,
                queued,
                own_task,
            } => {
                let (lock, _) = self.lock(pool, definitions);
                if let Some(state) = self.threads.get_mut(thread.id) {
                    state.awaited.get_or_insert_default().pool = Some(Pool {
                        lock,
                        workers,
                        queued,
                        own_task,
                    });
                }
            }
            EventKind::TaskRunner { runner } => {
                let runner = self.thread(runner, definitions);
                if let Some(state) = self.threads.get_mut(thread.id) {
                    state.awaited.get_or_insert_default().runner = Some(runner);
                }
            }
            EventKind::CarrierUse { stack, pinned } => {
                let stack = self.stack(stack, definitions).full;
                let stack = stack.or_else(|| self.rest(thread.id)?.stack);
                let owner = self
                    .blocked(thread.id)
                    .and_then(|(ticket, _)| self.logs.owner(ticket.lock));
                self.carriers
                    .add_use(thread, stack, pinned, owner.map(|owner| owner.thread.id));
            }
            _ => {}
        }
    }

    #[cold]
    pub(super) fn note_release_site(
        &mut self,
        id: StackId,
        frame: Option<u32>,
        definitions: &Definitions,
    ) {
        let Some((full, recorded)) = self
            .stack(Some(id), definitions)
            .full
            .zip(definitions.stack(id))
        else {
            return;
        };
        // The tables leave out the agent's own frames at the top, so this counts from the root.
        let depth = |frame: u32| {
            (recorded.frames.len() + usize::from(recorded.cut)).saturating_sub(frame as usize)
        };
        let above = |frame| {
            self.tables
                .prefixes(full)
                .count()
                .saturating_sub(depth(frame))
        };
        let site = frame.and_then(|frame| self.tables.prefixes(full).nth(above(frame)));
        self.logs.frames.learn_release_site(full, site);
    }

    /// A thread's spells in order, with the rest that it is in now.
    pub fn spells_of(&self, thread: u64) -> impl Iterator<Item = Spell> {
        let open = self
            .threads
            .get(thread)
            .and_then(|state| state.spell(self.now));
        let is_before = move |spell: &Spell| open.is_none_or(|open| spell.end <= open.start);
        self.spells
            .of(thread)
            .iter()
            .copied()
            .filter(is_before)
            .chain(open)
    }

    /// The threads that have any, in the order of their ids.
    pub fn threads_with_spells(&self) -> Vec<Thread> {
        let resting = self
            .threads
            .values()
            .filter(|state| state.spell(self.now).is_some());
        let mut threads: Vec<Thread> = resting
            .map(|state| state.thread)
            .chain(self.spells.threads())
            .collect();
        threads.sort_by_key(|thread| thread.id);
        threads.dedup_by_key(|thread| thread.id);
        threads
    }

    /// Forgets the attempts and the spells that were over by `time`.
    pub fn forget_stalls_before(&mut self, time: u64) {
        let channels = &mut self.channels;
        channels.count = 0;
        channels.by_key.retain(|_, channel| {
            channel.forget_before(time);
            channels.count += channel.attempts.len();
            !channel.attempts.is_empty()
        });
        self.spells
            .forget_before(time, |thread| self.threads.get(thread).is_some());
    }

    /// A thread that was found spinning for a monitor.
    pub fn spinner(&mut self, id: ThreadId, lock: LockId, definitions: &Definitions) -> Waiter {
        Waiter {
            thread: self.thread(id, definitions),
            stack: None,
            lock: self.lock(lock, definitions).0,
            kind: WaitKind::Monitor,
            reentry: false,
            pinned: false,
        }
    }

    /// Stands for any of the virtual threads that wait for a carrier.
    pub fn carrier_waiter(&mut self) -> Waiter {
        Waiter {
            thread: Thread {
                id: 0,
                name: Some(self.tables.intern_thread_name("[virtual threads]")),
                is_virtual: true,
            },
            stack: None,
            lock: self.catalog.stand_in("[carriers]", &mut self.tables),
            kind: WaitKind::Carrier,
            reentry: false,
            pinned: false,
        }
    }
}
