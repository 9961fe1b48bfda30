//! Cuts a lock's contended time into stretches between releases and acquisitions, and says what
//! those two events alone make of each.
//!
//! ```text
//! Took ---- Released ---- Took        Released ---- Released        Took ---- Took
//!   releaser      hand-off                 later releaser            first taker, inferred
//! ```

use std::ops::Range;

use super::calibration::Releases;
use crate::tables::{Stack, Thread};
use crate::wait::{Blame, Evidence, Holder};
use crate::waits::{Entry, Mark, Reading, Release, Sighting, Taking};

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
    Taken(Taking),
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
    owner: Option<Thread>,
    /// Its length times its waiters.
    pub blocked_ns: u64,
    reads: Range<u32>,
    sightings: Range<u32>,
}

/// The sorts of stretch, which differ in how much the events can miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    /// It ends with a release, and no successor was known to be on its way before.
    Direct,
    /// From a release to an acquisition.
    HandOff,
    /// Releases within it have probably gone unseen.
    Blind,
}

/// The stretches of one lock in one batch, and the samples within them, each with its time.
#[derive(Default)]
pub(super) struct Batch {
    pub stretches: Vec<Stretch>,
    reads: Vec<(u64, Reading)>,
    pub sightings: Vec<(u64, Sighting)>,
}

impl Batch {
    /// Replaces the content by the stretches that close among `marks`, and moves `opening` past
    /// them. With `cut_at`, the rest becomes a stretch too. Returns how many marks were used.
    pub fn fill(&mut self, marks: &[Entry], opening: &mut Opening, cut_at: Option<u64>) -> usize {
        self.stretches.clear();
        self.reads.clear();
        self.sightings.clear();
        let mut used = 0;
        let (mut open, mut waiters) = (self.open(*opening), opening.waiters);
        for (index, &(time, mark)) in marks.iter().enumerate() {
            open.extend(time, waiters);
            let (closing, state) = match mark {
                Mark::Blocked(owner) if waiters == 0 => {
                    waiters = 1;
                    open = self.open(Opening {
                        time,
                        ..Opening::default()
                    });
                    open.owner = owner;
                    continue;
                }
                Mark::Blocked(owner) | Mark::Retried(owner) => {
                    waiters += u32::from(matches!(mark, Mark::Blocked(_)));
                    open.owner = owner.or(open.owner);
                    continue;
                }
                _ if waiters == 0 => {
                    used = index + 1;
                    continue;
                }
                Mark::Read(reading) => {
                    self.reads.push((time, reading));
                    continue;
                }
                Mark::Seen(sighting) => {
                    self.sightings.push((time, sighting));
                    continue;
                }
                Mark::Left => {
                    waiters -= 1;
                    if waiters > 0 {
                        continue;
                    }
                    (Closing::Cut, State::Unseen)
                }
                Mark::Took(taking) => {
                    waiters -= u32::from(taking.queued);
                    (Closing::Took(taking), State::Taken(taking))
                }
                Mark::Released(release) => (Closing::Released(release), State::Released),
            };
            *opening = Opening {
                time,
                waiters,
                state,
            };
            self.close(open, closing);
            open = self.open(*opening);
            used = index + 1;
        }
        if let Some(time) = cut_at.filter(|_| waiters > 0) {
            open.extend(time, waiters);
            *opening = Opening {
                time,
                waiters,
                state: open.opening,
            };
            self.close(open, Closing::Cut);
            return marks.len();
        }
        self.sightings.truncate(open.sightings.start as usize);
        used
    }

    pub fn reads_of(&self, stretch: &Stretch) -> &[(u64, Reading)] {
        &self.reads[stretch.reads.start as usize..stretch.reads.end as usize]
    }

    #[inline]
    fn open(&self, opening: Opening) -> Stretch {
        let (reads, sightings) = (self.reads.len() as u32, self.sightings.len() as u32);
        Stretch {
            start: opening.time,
            end: opening.time,
            opening: opening.state,
            closing: Closing::Cut,
            owner: None,
            blocked_ns: 0,
            reads: reads..reads,
            sightings: sightings..sightings,
        }
    }

    #[inline]
    fn close(&mut self, mut stretch: Stretch, closing: Closing) {
        stretch.closing = closing;
        stretch.reads.end = self.reads.len() as u32;
        stretch.sightings.end = self.sightings.len() as u32;
        self.stretches.push(stretch);
    }
}

impl Stretch {
    #[inline]
    fn extend(&mut self, time: u64, waiters: u32) {
        let waited = (time - self.end).saturating_mul(waiters.into());
        self.blocked_ns = self.blocked_ns.saturating_add(waited);
        self.end = time;
    }

    #[inline]
    pub fn sort(&self) -> Sort {
        match (&self.opening, &self.closing) {
            (State::Taken(taking), Closing::Released(release))
                if taking.thread.id == release.thread.id =>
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

    /// The indexes of its own among the batch's sightings.
    #[inline]
    pub fn sightings(&self) -> Range<usize> {
        self.sightings.start as usize..self.sightings.end as usize
    }

    /// What its two ends say, without regard to samples.
    #[inline]
    pub fn verdict(&self, releases: Releases<'_>) -> (Blame, Evidence) {
        let weakly = |holder| (Blame::Holder(holder), Evidence::Owner);
        match (self.opening, self.closing, self.owner) {
            (_, Closing::Released(release), _) => {
                (Blame::Holder(releases.holder(&release)), Evidence::Release)
            }
            (State::Released, Closing::Took(_), _) => (Blame::HandOff, Evidence::Release),
            // It was unparked and yet nobody released: the wake-up was passed on, or came early.
            (opening, Closing::Took(Taking { unparked, .. }), _)
                if unparked > 0
                    && (unparked <= self.start || matches!(opening, State::Taken(_))) =>
            {
                (Blame::HandOff, Evidence::Release)
            }
            // Others may have had the lock since, unseen.
            (State::Taken(taking), _, owner)
                if taking.exclusive && owner.is_none_or(|owner| owner.id == taking.thread.id) =>
            {
                weakly(Holder {
                    inferred: true,
                    ..Holder::at(taking.thread, taking.stack)
                })
            }
            (_, _, Some(owner)) => weakly(Holder::at(owner, None)),
            (_, _, None) => (Blame::Unknown, Evidence::None),
        }
    }

    /// Whether `thread` is at `time` in the wait whose acquisition ends the stretch.
    pub fn is_successor(&self, thread: Thread, time: u64) -> bool {
        matches!(self.closing, Closing::Took(taking) if taking.thread.id == thread.id && taking.since < time)
    }

    /// The reader that took the lock at the stretch's beginning. Others may have come since.
    pub fn reader(&self) -> Option<Holder> {
        match self.opening {
            State::Taken(taking) if !taking.exclusive => Some(Holder {
                inferred: true,
                ..Holder::at(taking.thread, taking.stack)
            }),
            _ => None,
        }
    }

    /// Where `thread` took the lock at the stretch's beginning, if it did.
    pub fn taken_at(&self, thread: Thread) -> Option<Stack> {
        match self.opening {
            State::Taken(taking) if taking.thread.id == thread.id && taking.exclusive => {
                taking.stack
            }
            _ => None,
        }
    }

    /// Who took or released the lock at the stretch's end, and where.
    pub fn closer(&self, releases: Releases<'_>) -> Option<Holder> {
        match self.closing {
            Closing::Released(release) => Some(releases.holder(&release)),
            Closing::Took(taking) if taking.exclusive => {
                Some(Holder::at(taking.thread, taking.stack))
            }
            Closing::Took(_) | Closing::Cut => None,
        }
    }

    /// Where `thread` took or released the lock at either end, if it did.
    pub fn end_of(&self, thread: Thread, releases: Releases<'_>) -> Option<Holder> {
        let opener = Holder::at(thread, self.taken_at(thread));
        let ends = self.closer(releases).into_iter().chain([opener]);
        ends.filter(|end| end.thread.id == thread.id && end.stack.is_some())
            .min_by_key(|end| end.inferred)
    }
}
