//! Cuts a lock's contended time into stretches between releases and acquisitions.
//!
//! ```text
//! Took ---- Released ---- Took        Released ---- Released        Took ---- Took
//!   releaser      hand-off                 later releaser            first taker, weakly
//! ```

use std::ops::Range;

use super::mark::{Doubt, Entry, Mark, Reading, Release, Sighting, Taking};
use super::sites::Sites;
use crate::tables::{Stack, Thread};
use crate::wait::{Blame, Evidence, Holder};

/// The state of a lock where a stretch begins.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Opening {
    pub time: u64,
    pub waiters: u32,
    pub state: State,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum State {
    /// The first waiter has just come.
    #[default]
    Unseen,
    /// A successor was woken. Until it runs, others can take and release the lock unseen.
    Released,
    /// This thread took it here.
    Taken(Thread, Option<Stack>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Closing {
    Released(Release),
    Took(Taking),
    /// The last waiter left, or the stretch has become too long to keep.
    Cut,
}

/// A time throughout which threads waited, and no release or acquisition was seen.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub start: u64,
    pub end: u64,
    pub opening: State,
    pub closing: Closing,
    /// The last owner that a waiter saw.
    pub owner: Option<Thread>,
    /// Its length times its waiters.
    pub blocked: f64,
    pub reads: Range<u32>,
    pub sightings: Range<u32>,
}

/// Stretches differ in how often their verdicts are right, so each sort is checked on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    /// It ends with a release, and no successor was known to be on its way before.
    Direct,
    /// From a release to an acquisition.
    HandOff,
    /// Releases within it have probably gone unseen.
    Blind,
}

impl Sort {
    pub const ALL: [Self; 3] = [Self::Direct, Self::HandOff, Self::Blind];
}

/// A sample, and how many threads were waiting then.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample<T> {
    pub time: u64,
    pub waiters: u32,
    pub value: T,
}

/// The stretches of one lock in one batch, and the samples within them.
#[derive(Default)]
pub(super) struct Batch {
    pub stretches: Vec<Stretch>,
    pub reads: Vec<Sample<Reading>>,
    pub sightings: Vec<Sample<Sighting>>,
    /// Whether the stack of some release is in doubt.
    pub has_doubts: bool,
    /// The indexes of the stretches that have samples, which on a hot lock are few.
    sampled: Vec<usize>,
}

impl Batch {
    /// Replaces the content by the stretches that close among `marks`, and moves `opening` past
    /// them. With `cut_at`, the rest becomes a stretch too. Returns how many marks were used.
    pub fn fill(&mut self, marks: &[Entry], opening: &mut Opening, cut_at: Option<u64>) -> usize {
        self.stretches.clear();
        self.sampled.clear();
        self.has_doubts = false;
        self.reads.clear();
        self.sightings.clear();
        let mut used = 0;
        let mut cursor = Cursor::at(*opening, self);
        for (index, &(time, mark)) in marks.iter().enumerate() {
            cursor.advance(time);
            let before = cursor.waiters;
            let (closing, state) = match mark {
                Mark::Blocked(owner) if before == 0 => {
                    cursor = Cursor::at(
                        Opening {
                            time,
                            waiters: 1,
                            state: State::Unseen,
                        },
                        self,
                    );
                    cursor.owner = owner;
                    continue;
                }
                Mark::Blocked(owner) | Mark::Retried(owner) => {
                    cursor.waiters += u32::from(matches!(mark, Mark::Blocked(_)));
                    cursor.owner = owner.or(cursor.owner);
                    continue;
                }
                _ if before == 0 => {
                    used = index + 1;
                    continue;
                }
                Mark::Read(value) => {
                    self.reads.push(Sample {
                        time,
                        waiters: before,
                        value,
                    });
                    continue;
                }
                Mark::Seen(value) => {
                    self.sightings.push(Sample {
                        time,
                        waiters: before,
                        value,
                    });
                    continue;
                }
                Mark::Left => {
                    cursor.waiters -= 1;
                    if cursor.waiters > 0 {
                        continue;
                    }
                    (Closing::Cut, State::Unseen)
                }
                Mark::Took(taking) => {
                    cursor.waiters -= u32::from(taking.queued);
                    (
                        Closing::Took(taking),
                        State::Taken(taking.thread, taking.stack),
                    )
                }
                Mark::Released(release) => {
                    self.has_doubts |= release.doubt != Doubt::None;
                    (Closing::Released(release), State::Released)
                }
            };
            *opening = Opening {
                time,
                waiters: cursor.waiters,
                state,
            };
            self.close(&cursor, closing);
            cursor = Cursor::at(*opening, self);
            used = index + 1;
        }
        if let Some(time) = cut_at.filter(|_| cursor.waiters > 0) {
            cursor.advance(time);
            self.close(&cursor, Closing::Cut);
            *opening = Opening {
                time,
                waiters: cursor.waiters,
                state: cursor.opening.state,
            };
            return marks.len();
        }
        self.reads.truncate(cursor.first_read as usize);
        self.sightings.truncate(cursor.first_sighting as usize);
        used
    }

    /// The stretches that have samples.
    pub fn sampled(&self) -> impl Iterator<Item = &Stretch> {
        self.sampled.iter().map(|&index| &self.stretches[index])
    }

    pub fn reads_of(&self, stretch: &Stretch) -> &[Sample<Reading>] {
        &self.reads[stretch.reads.start as usize..stretch.reads.end as usize]
    }

    pub fn sightings_of(&self, stretch: &Stretch) -> &[Sample<Sighting>] {
        stretch.share_of(&self.sightings)
    }

    #[inline(always)]
    fn close(&mut self, cursor: &Cursor, closing: Closing) {
        if (cursor.first_read, cursor.first_sighting)
            != (self.reads.len() as u32, self.sightings.len() as u32)
        {
            self.sampled.push(self.stretches.len());
        }
        self.stretches.push(Stretch {
            start: cursor.opening.time,
            end: cursor.time,
            opening: cursor.opening.state,
            closing,
            owner: cursor.owner,
            blocked: cursor.blocked,
            reads: cursor.first_read..self.reads.len() as u32,
            sightings: cursor.first_sighting..self.sightings.len() as u32,
        });
    }
}

/// The stretch under way.
struct Cursor {
    opening: Opening,
    time: u64,
    waiters: u32,
    blocked: f64,
    owner: Option<Thread>,
    first_read: u32,
    first_sighting: u32,
}

impl Cursor {
    #[inline]
    fn at(opening: Opening, batch: &Batch) -> Self {
        Self {
            opening,
            time: opening.time,
            waiters: opening.waiters,
            blocked: 0.0,
            owner: None,
            first_read: batch.reads.len() as u32,
            first_sighting: batch.sightings.len() as u32,
        }
    }

    #[inline]
    fn advance(&mut self, time: u64) {
        self.blocked += (time - self.time) as f64 * f64::from(self.waiters);
        self.time = time;
    }
}

impl Stretch {
    #[inline]
    pub fn sort(&self) -> Sort {
        match (&self.opening, &self.closing) {
            (State::Taken(thread, _), Closing::Released(release))
                if thread.id == release.thread.id =>
            {
                Sort::Direct
            }
            (State::Unseen, Closing::Released(_)) => Sort::Direct,
            (State::Released, Closing::Took(_)) => Sort::HandOff,
            _ => Sort::Blind,
        }
    }

    #[inline]
    pub fn has_samples(&self) -> bool {
        !self.reads.is_empty() || !self.sightings.is_empty()
    }

    /// Its own part of a list that has one item for each sighting of the batch.
    pub fn share_of<'a, T>(&self, per_sighting: &'a [T]) -> &'a [T] {
        &per_sighting[self.sightings.start as usize..self.sightings.end as usize]
    }

    /// What its two ends say, without regard to samples.
    #[inline(always)]
    pub fn verdict(&self, sites: &Sites) -> (Blame, Evidence) {
        let weakly = |holder| (Blame::Holder(holder), Evidence::Owner);
        match (self.opening, self.closing, self.owner) {
            (_, Closing::Released(release), _) => {
                (Blame::Holder(sites.releaser(&release)), Evidence::Release)
            }
            (State::Released, Closing::Took(_), _) => (Blame::HandOff, Evidence::Release),
            // It was unparked and yet nobody released: the wake-up was passed on, or came early.
            (
                opening,
                Closing::Took(Taking {
                    unparked: unparked @ 1..,
                    ..
                }),
                _,
            ) if unparked <= self.start || matches!(opening, State::Taken(..)) => {
                (Blame::HandOff, Evidence::Release)
            }
            (State::Taken(thread, stack), _, owner)
                if owner.is_none_or(|owner| owner.id == thread.id) =>
            {
                // Others may have had the lock since, unseen.
                weakly(Holder {
                    inferred: true,
                    ..Holder::at(thread, stack)
                })
            }
            (_, _, Some(owner)) => weakly(Holder::at(owner, None)),
            (_, _, None) => (Blame::Unknown, Evidence::None),
        }
    }

    /// Whether the read found the waiter whose acquisition ends the stretch.
    pub fn is_successor(&self, reading: Reading) -> bool {
        matches!((self.closing, reading.thread()),
            (Closing::Took(taking), Some(owner)) if taking.queued && taking.thread.id == owner.id)
    }

    /// Who took or released the lock at its end, and where.
    pub fn closer(&self, sites: &Sites) -> Option<Holder> {
        match self.closing {
            Closing::Released(release) => Some(sites.releaser(&release)),
            Closing::Took(taking) => Some(Holder::at(taking.thread, taking.stack)),
            Closing::Cut => None,
        }
    }

    /// Where `thread` took or released the lock at either end, if it did.
    pub fn end_of(&self, thread: Thread, sites: &Sites) -> Option<Holder> {
        let opening = match self.opening {
            State::Taken(thread, stack) => Some(Holder::at(thread, stack)),
            State::Unseen | State::Released => None,
        };
        let ends = [self.closer(sites), opening].into_iter().flatten();
        ends.filter(|end| end.thread.id == thread.id && end.stack.is_some())
            .min_by_key(|end| end.inferred)
    }
}
