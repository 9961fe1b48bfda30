//! The evidence and the waits that are not settled yet, lock by lock.

use super::locking_frame::LockingFrames;
use super::mark::{Entry, Exit, Mark, Release, Sighting, Taking};
use crate::tables::{Lock, Stack, Tables, Thread};
use crate::wait::{Holder, Outcome, WaitKind, Waiter};

/// A thread that has been quiet this long after its wake-up did get the lock.
const WAKE_IS_FINAL_NS: u64 = 500_000_000;

/// The logs of one recording. A lock has one only while it has waits.
#[derive(Default)]
pub(crate) struct Logs {
    by_lock: Vec<Option<Box<Log>>>,
    /// The locks that have one.
    active: Vec<Lock>,
    pub frames: LockingFrames,
}

#[derive(Default)]
struct Log {
    marks: Vec<Entry>,
    /// How many marks were settled before the first of `marks`.
    settled_marks: u64,
    /// In the order of their start.
    waits: Vec<Pending>,
    /// The threads that wait now.
    waiters: u32,
    owner: Option<Ownership>,
    /// The threads that were found to hold it to read, since it last changed hands.
    readers: Vec<Ownership>,
    /// The times of the latest release, and of that or the latest acquisition.
    released: u64,
    moved: u64,
    /// The release that woke a successor which has not arrived yet.
    handing_off: Option<(Thread, u64)>,
}

/// A wait that is over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Finished {
    pub waiter: Waiter,
    pub start: u64,
    pub end: u64,
    pub outcome: Outcome,
    pub woken_by: Option<(Thread, u64)>,
}

/// Finds a wait in its log, until the next settlement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    pub lock: Lock,
    index: u32,
}

struct Pending {
    /// `end` and `outcome` mean nothing while it is [`Stage::Blocked`].
    wait: Finished,
    stage: Stage,
    /// Whether it turned out to be no wait at all.
    void: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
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
    pub took_at: Option<Stack>,
    pub sighting: Option<Sighting>,
}

impl Log {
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
            Mark::Took(Taking {
                thread,
                stack,
                exclusive,
                ..
            }) => {
                self.owner = exclusive.then_some(Ownership {
                    thread,
                    seen: time,
                    took_at: stack,
                    sighting: None,
                });
                (self.handing_off, self.moved) = (None, time);
                self.readers.clear();
            }
            Mark::Released(release) => {
                self.owner = None;
                (self.released, self.moved) = (time, time);
                self.readers.clear();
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
            self.readers.clear();
        }
        self.waiters += 1;
        self.push(time, Mark::Blocked(owner));
    }
}

impl Logs {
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
            self.frames.learn(waiter.lock, waiter.stack, tables);
        }
        let log = self.log_mut(waiter.lock);
        log.add_waiter(time, owner);
        let wait = Finished {
            waiter,
            start: time,
            end: time,
            outcome: Outcome::Open,
            woken_by: None,
        };
        log.waits.push(Pending {
            wait,
            stage: Stage::Blocked,
            void: false,
        });
        Ticket {
            lock: waiter.lock,
            index: log.waits.len() as u32 - 1,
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
        let log = self.log_mut(ticket.lock);
        let pending = &mut log.waits[ticket.index as usize];
        let acquired = outcome == Outcome::Acquired;
        pending.stage = Stage::Woken(log.settled_marks + log.marks.len() as u64);
        pending.wait.end = time;
        pending.wait.outcome = outcome;
        pending.wait.woken_by = unpark.or(log.handing_off.filter(|_| acquired));
        let Waiter {
            thread,
            stack,
            kind,
            ..
        } = pending.wait.waiter;
        let (since, unparked) = (pending.wait.start, unpark.map_or(0, |(_, time)| time));
        log.waiters -= 1;
        log.push(
            time,
            if acquired {
                Mark::Took(Taking {
                    thread,
                    stack,
                    queued: true,
                    since,
                    exclusive: !matches!(kind, WaitKind::ReadLock | WaitKind::ClassInit),
                    unparked,
                })
            } else {
                Mark::Left
            },
        );
    }

    /// Takes a wake-up back, since the thread did not get the lock.
    pub fn resume(&mut self, ticket: Ticket, time: u64, owner: Option<Thread>) {
        let log = self.log_mut(ticket.lock);
        let pending = &mut log.waits[ticket.index as usize];
        let Stage::Woken(number) = std::mem::replace(&mut pending.stage, Stage::Blocked) else {
            return;
        };
        log.owner
            .take_if(|owner| owner.thread.id == pending.wait.waiter.thread.id);
        match number.checked_sub(log.settled_marks) {
            Some(index) => {
                log.marks[index as usize].1 = Mark::Retried(None);
                log.waiters += 1;
                log.push(time, Mark::Retried(owner));
            }
            None => log.add_waiter(time, owner),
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
        if release.exit == Exit::Precise {
            self.frames.learn(lock, release.stack, tables);
        }
        self.note(lock, time, Mark::Released(release));
    }

    /// A thread that did not count as a waiter got the lock.
    pub fn took_unqueued(&mut self, waiter: Waiter, time: u64) {
        let taking = Taking {
            thread: waiter.thread,
            stack: waiter.stack,
            queued: false,
            since: time,
            exclusive: true,
            unparked: 0,
        };
        self.note(waiter.lock, time, Mark::Took(taking));
    }

    /// Records evidence, unless nobody waits or might go on waiting.
    #[inline(always)]
    pub fn note(&mut self, lock: Lock, time: u64, mark: Mark) {
        if let Some(Some(log)) = self.by_lock.get_mut(lock.index())
            && !log.waits.is_empty()
        {
            log.push(time, mark);
        }
    }

    /// `thread` is one of those that hold `lock` to read.
    pub fn add_reader(
        &mut self,
        lock: Lock,
        time: u64,
        thread: Thread,
        sighting: Option<Sighting>,
    ) {
        if let Some(Some(log)) = self.by_lock.get_mut(lock.index()) {
            log.readers.retain(|reader| reader.thread.id != thread.id);
            log.readers.push(Ownership {
                thread,
                seen: time,
                took_at: None,
                sighting,
            });
            log.marks
                .extend(sighting.map(|seen| (time, Mark::Seen(seen))));
        }
    }

    pub fn readers(&self, lock: Lock) -> &[Ownership] {
        self.log(lock).map_or(&[], |log| &log.readers)
    }

    /// Since when threads have waited without the lock's changing hands.
    pub fn standing_since(&self, lock: Lock) -> Option<u64> {
        let log = self.log(lock)?;
        let oldest = log
            .waits
            .iter()
            .find(|pending| pending.stage == Stage::Blocked)?;
        Some(oldest.wait.start.max(log.moved))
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
        self.log(ticket.lock)
            .is_some_and(|log| log.released >= self.since(ticket))
    }

    /// The open waits to take `lock` back, the latest first.
    pub fn reentries(&self, lock: Lock) -> impl Iterator<Item = Ticket> + '_ {
        let log = self.log(lock).into_iter();
        let open = log.flat_map(|log| {
            let waits = log.waits.iter().enumerate().rev();
            waits
                .filter(|(_, pending)| pending.stage == Stage::Blocked)
                .take(log.waiters as usize)
        });
        open.filter(|(_, pending)| pending.wait.waiter.reentry)
            .map(move |(index, _)| Ticket {
                lock,
                index: index as u32,
            })
    }

    /// Whether threads wait, and none of them is known to be on its way.
    pub fn is_held_with_waiters(&self, lock: Lock) -> bool {
        self.log(lock)
            .is_some_and(|log| log.waiters > 0 && log.handing_off.is_none())
    }

    pub fn owner(&self, lock: Lock) -> Option<Ownership> {
        self.log(lock)?.owner
    }

    /// The owner, or else a reader, with the best stack that is known of it.
    pub fn holder(&self, lock: Lock, tables: &mut Tables) -> Option<Holder> {
        let owner = self.owner(lock).or(self.readers(lock).first().copied())?;
        Some(self.describe(lock, owner, tables))
    }

    pub fn describe(&self, lock: Lock, owner: Ownership, tables: &mut Tables) -> Holder {
        let sampled = owner.sighting.map(|seen| self.locate(lock, &seen, tables));
        match (sampled, owner.took_at) {
            (Some(sampled), Some(took_at)) if sampled.inferred || sampled.stack.is_none() => {
                Holder {
                    stack: Some(took_at),
                    inferred: false,
                    ..sampled
                }
            }
            (Some(sampled), _) => sampled,
            (None, took_at) => Holder::at(owner.thread, took_at),
        }
    }

    /// The holder that a sighting of the owner shows.
    pub fn locate(&self, lock: Lock, seen: &Sighting, tables: &mut Tables) -> Holder {
        self.frames.locate(lock, seen, tables).shown()
    }

    /// The locks that have waits.
    pub fn locks(&self) -> Vec<Lock> {
        self.active.clone()
    }

    pub fn marks(&self, lock: Lock) -> &[Entry] {
        self.log(lock).map_or(&[], |log| &log.marks)
    }

    /// The waits that have not been handed over.
    pub fn waits(&self, lock: Lock) -> impl Iterator<Item = &Finished> + Clone {
        let waits = self.log(lock).map_or(&[][..], |log| &log.waits);
        waits.iter().map(|pending| &pending.wait)
    }

    /// How many those are, for all locks.
    pub fn backlog(&self) -> usize {
        let logs = self.active.iter().filter_map(|&lock| self.log(lock));
        logs.map(|log| log.waits.len()).sum()
    }

    /// See [`Tracker::hand_over`](super::Tracker::hand_over). `moved` learns the new ticket of each
    /// thread that has one, or that its wait is gone.
    pub(super) fn hand_over(
        &mut self,
        lock: Lock,
        settled: usize,
        (explained_until, now): (u64, u64),
        mut take: impl FnMut(&Finished),
        mut moved: impl FnMut(u64, Option<Ticket>),
    ) {
        let log = self.log_mut(lock);
        log.marks.drain(..settled);
        log.settled_marks += settled as u64;
        let mut kept = 0;
        log.waits.retain(|Pending { wait, stage, void }| {
            let is_over = match stage {
                Stage::Blocked => false,
                Stage::Woken(_) => now - wait.end >= WAKE_IS_FINAL_NS,
                Stage::Closed => true,
            };
            let keep = !is_over || wait.end > explained_until;
            if *stage != Stage::Closed {
                moved(
                    wait.waiter.thread.id,
                    keep.then_some(Ticket { lock, index: kept }),
                );
            }
            kept += u32::from(keep);
            if !keep && !void {
                take(wait);
            }
            keep
        });
    }

    pub(super) fn forget_finished(&mut self) {
        self.active.retain(|lock| {
            let place = &mut self.by_lock[lock.index()];
            place.take_if(|log| log.waits.is_empty()).is_none()
        });
    }

    #[inline]
    fn log(&self, lock: Lock) -> Option<&Log> {
        self.by_lock.get(lock.index())?.as_deref()
    }

    #[inline(always)]
    fn log_mut(&mut self, lock: Lock) -> &mut Log {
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
        let log = self.log(ticket.lock).expect("a log outlives its tickets");
        &log.waits[ticket.index as usize]
    }

    #[inline]
    fn pending_mut(&mut self, ticket: Ticket) -> &mut Pending {
        &mut self.log_mut(ticket.lock).waits[ticket.index as usize]
    }
}
