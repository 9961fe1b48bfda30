//! The evidence and the waits that are not settled yet, lock by lock.

use super::Finished;
use super::history::{Earlier, History};
use super::mark::{Doubt, Entry, Mark, Release, Sighting, Taking};
use super::memory::Memory;
use super::settle::Scratch;
use super::sites::Sites;
use super::stretch::Opening;
use crate::tables::{Lock, Stack, Tables, Thread};
use crate::wait::{Holder, Outcome, WaitKind, Waiter};

/// The ledgers of one recording. A lock has one only while it is of use.
#[derive(Default)]
pub(crate) struct Ledgers {
    pub(super) by_lock: Vec<Option<Box<Ledger>>>,
    /// The locks that have one.
    pub(super) active: Vec<Lock>,
    pub(super) sites: Sites,
    pub(super) scratch: Scratch,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub marks: Vec<Entry>,
    /// How many marks were settled before the first of `marks`.
    pub settled_marks: u64,
    /// The state of the lock before the first of `marks`.
    pub opening: Opening,
    /// In the order of their start.
    pub waits: Vec<Pending>,
    pub history: History,
    pub memory: Memory,
    /// The threads that wait now.
    waiters: u32,
    owner: Option<Ownership>,
    /// The time of the latest release.
    released: u64,
    /// The release that woke a successor which has not arrived yet.
    handing_off: Option<(Thread, u64)>,
}

/// Finds a wait in its ledger, until the next settlement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    pub lock: Lock,
    pub(super) index: u32,
}

pub(super) struct Pending {
    /// `end` and `outcome` mean nothing while it is [`Stage::Blocked`].
    pub wait: Finished,
    pub stage: Stage,
    pub earlier: Option<Box<Earlier>>,
    /// Whether it turned out to be no wait at all.
    pub void: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Blocked,
    /// It may yet go on. This numbers the mark of its wake-up.
    Woken(u64),
    Closed,
}

/// The latest evidence of who has a lock.
#[derive(Clone, Copy)]
pub(crate) struct Ownership {
    pub thread: Thread,
    /// When it was last seen with the lock.
    pub seen: u64,
    /// Where it took the lock, if it had to wait.
    took_at: Option<Stack>,
    sighting: Option<Sighting>,
}

impl Ledger {
    #[inline(always)]
    fn push(&mut self, time: u64, mark: Mark) {
        match mark {
            Mark::Blocked(Some(owner)) | Mark::Retried(Some(owner)) => {
                self.owned_by(owner, time);
            }
            Mark::Read(reading) => match reading.thread() {
                Some(owner) => {
                    self.owned_by(owner, time);
                }
                None => self.owner = None,
            },
            Mark::Seen(sighting) => self.owned_by(sighting.thread, time).sighting = Some(sighting),
            Mark::Took(Taking { thread, stack, .. }) => {
                self.owner = Some(Ownership {
                    thread,
                    seen: time,
                    took_at: stack,
                    sighting: None,
                });
                self.handing_off = None;
            }
            Mark::Released(release) => {
                self.owner = None;
                self.released = time;
                self.handing_off = Some((release.thread, time));
            }
            Mark::Blocked(None) | Mark::Retried(None) | Mark::Left => {}
        }
        self.marks.push((time, mark));
    }

    #[inline(always)]
    fn owned_by(&mut self, thread: Thread, time: u64) -> &mut Ownership {
        self.owner.take_if(|owner| owner.thread.id != thread.id);
        let owner = self.owner.get_or_insert(Ownership {
            thread,
            seen: time,
            took_at: None,
            sighting: None,
        });
        owner.seen = time;
        owner
    }

    #[inline(always)]
    fn add_waiter(&mut self, time: u64, owner: Option<Thread>) {
        if self.waiters == 0 {
            // Nothing was seen of the lock while nobody waited.
            (self.owner, self.handing_off) = (None, None);
        }
        self.waiters += 1;
        self.push(time, Mark::Blocked(owner));
    }
}

impl Ledgers {
    /// Begins a wait.
    #[inline(always)]
    pub fn open(
        &mut self,
        waiter: Waiter,
        time: u64,
        owner: Option<Thread>,
        tables: &Tables,
    ) -> Ticket {
        if !waiter.reentry && waiter.kind != WaitKind::ClassInit {
            self.sites.learn(waiter.lock, waiter.stack, tables);
        }
        let ledger = self.ledger_mut(waiter.lock);
        ledger.add_waiter(time, owner);
        let wait = Finished {
            waiter,
            start: time,
            end: time,
            outcome: Outcome::Open,
            woken_by: None,
        };
        ledger.waits.push(Pending {
            wait,
            stage: Stage::Blocked,
            earlier: None,
            void: false,
        });
        Ticket {
            lock: waiter.lock,
            index: ledger.waits.len() as u32 - 1,
        }
    }

    /// Ends a wait, subject to [`Self::resume`].
    #[inline(always)]
    pub fn wake(
        &mut self,
        ticket: Ticket,
        time: u64,
        outcome: Outcome,
        unpark: Option<(Thread, u64)>,
    ) {
        let ledger = self.ledger_mut(ticket.lock);
        let pending = &mut ledger.waits[ticket.index as usize];
        let acquired = outcome == Outcome::Acquired;
        pending.stage = Stage::Woken(ledger.settled_marks + ledger.marks.len() as u64);
        pending.wait.end = time;
        pending.wait.outcome = outcome;
        pending.wait.woken_by = unpark.or(ledger.handing_off.filter(|_| acquired));
        let Waiter { thread, stack, .. } = pending.wait.waiter;
        let unparked = unpark.map_or(0, |(_, time)| time);
        ledger.waiters -= 1;
        ledger.push(
            time,
            if acquired {
                Mark::Took(Taking {
                    thread,
                    stack,
                    queued: true,
                    unparked,
                })
            } else {
                Mark::Left
            },
        );
    }

    /// Takes a wake-up back, since the thread did not get the lock.
    pub fn resume(&mut self, ticket: Ticket, time: u64, owner: Option<Thread>) {
        let ledger = self.ledger_mut(ticket.lock);
        let pending = &mut ledger.waits[ticket.index as usize];
        let Stage::Woken(number) = std::mem::replace(&mut pending.stage, Stage::Blocked) else {
            return;
        };
        ledger
            .owner
            .take_if(|owner| owner.thread.id == pending.wait.waiter.thread.id);
        match number.checked_sub(ledger.settled_marks) {
            Some(index) => {
                ledger.marks[index as usize].1 = Mark::Retried(None);
                ledger.waiters += 1;
                ledger.push(time, Mark::Retried(owner));
            }
            None => ledger.add_waiter(time, owner),
        }
    }

    /// Makes the end of a wait final.
    #[inline]
    pub fn close(&mut self, ticket: Ticket) {
        self.pending_mut(ticket).stage = Stage::Closed;
    }

    pub fn void(&mut self, ticket: Ticket) {
        self.pending_mut(ticket).void = true;
    }

    pub fn pin(&mut self, ticket: Ticket) {
        self.pending_mut(ticket).wait.waiter.pinned = true;
    }

    pub fn reassign(&mut self, ticket: Ticket, waiter: Waiter) {
        self.pending_mut(ticket).wait.waiter = waiter;
    }

    #[inline(always)]
    pub fn release(&mut self, lock: Lock, time: u64, release: Release, tables: &Tables) {
        if release.doubt == Doubt::None {
            self.sites.learn(lock, release.stack, tables);
        }
        self.note(lock, time, Mark::Released(release));
    }

    /// A thread that did not count as a waiter got the lock.
    pub fn took_unqueued(&mut self, waiter: Waiter, time: u64) {
        let taking = Taking {
            thread: waiter.thread,
            stack: waiter.stack,
            queued: false,
            unparked: 0,
        };
        self.note(waiter.lock, time, Mark::Took(taking));
    }

    /// Records evidence, unless nobody waits or might go on waiting.
    #[inline(always)]
    pub fn note(&mut self, lock: Lock, time: u64, mark: Mark) {
        if let Some(Some(ledger)) = self.by_lock.get_mut(lock.index())
            && !ledger.waits.is_empty()
        {
            ledger.push(time, mark);
        }
    }

    #[inline]
    pub fn waiter(&self, ticket: Ticket) -> Waiter {
        self.pending(ticket).wait.waiter
    }

    pub fn since(&self, ticket: Ticket) -> u64 {
        self.pending(ticket).wait.start
    }

    /// Whether a release was seen since the wait began.
    pub fn released_since(&self, ticket: Ticket) -> bool {
        self.ledger(ticket.lock)
            .is_some_and(|ledger| ledger.released >= self.since(ticket))
    }

    /// The open waits to take `lock` back, the latest first.
    pub fn reentries(&self, lock: Lock) -> impl Iterator<Item = Ticket> + '_ {
        let ledger = self.ledger(lock).into_iter();
        let open = ledger.flat_map(|ledger| {
            let waits = ledger.waits.iter().enumerate().rev();
            waits
                .filter(|(_, pending)| pending.stage == Stage::Blocked)
                .take(ledger.waiters as usize)
        });
        open.filter(|(_, pending)| pending.wait.waiter.reentry)
            .map(move |(index, _)| Ticket {
                lock,
                index: index as u32,
            })
    }

    /// Whether threads wait, and none of them is known to be on its way.
    pub fn is_held_with_waiters(&self, lock: Lock) -> bool {
        self.ledger(lock)
            .is_some_and(|ledger| ledger.waiters > 0 && ledger.handing_off.is_none())
    }

    pub fn owner(&self, lock: Lock) -> Option<Ownership> {
        self.ledger(lock)?.owner
    }

    /// The owner, with the best stack that is known of it.
    pub fn holder(&self, lock: Lock, tables: &mut Tables) -> Option<Holder> {
        let owner = self.owner(lock)?;
        let sampled = owner.sighting.map(|seen| self.locate(lock, &seen, tables));
        Some(match (sampled, owner.took_at) {
            (Some(sampled), Some(took_at)) if sampled.inferred => Holder {
                stack: Some(took_at),
                inferred: false,
                ..sampled
            },
            (Some(sampled), _) => sampled,
            (None, took_at) => Holder::at(owner.thread, took_at),
        })
    }

    /// The holder that a sighting of the owner shows.
    pub fn locate(&self, lock: Lock, seen: &Sighting, tables: &mut Tables) -> Holder {
        self.sites.locate(lock, seen, tables).shown()
    }

    #[inline]
    fn ledger(&self, lock: Lock) -> Option<&Ledger> {
        self.by_lock.get(lock.index())?.as_deref()
    }

    #[inline(always)]
    fn ledger_mut(&mut self, lock: Lock) -> &mut Ledger {
        if self.by_lock.len() <= lock.index() {
            self.by_lock.resize_with(lock.index() + 1, || None);
        }
        self.by_lock[lock.index()].get_or_insert_with(|| {
            self.active.push(lock);
            Box::default()
        })
    }

    #[inline]
    fn pending(&self, ticket: Ticket) -> &Pending {
        let ledger = self
            .ledger(ticket.lock)
            .expect("a ledger outlives its tickets");
        &ledger.waits[ticket.index as usize]
    }

    #[inline]
    fn pending_mut(&mut self, ticket: Ticket) -> &mut Pending {
        &mut self.ledger_mut(ticket.lock).waits[ticket.index as usize]
    }
}
