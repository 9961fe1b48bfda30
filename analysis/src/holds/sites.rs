//! Finds where each holder of a lock was, and what it was doing there.
//!
//! A stretch that is one whole hold has the site of its release. Any other may have had many holds,
//! at any of its thread's sites, so its time goes to the first of these that exists:
//!
//! 1. that thread's stack samples within the stretch, each for the time nearest to it;
//! 2. its samples within other such stretches, in equal shares, unless it began or ended this one
//!    and the lock's holds are slow;
//! 3. the place where it began or ended the stretch;
//! 4. its other sites, in equal shares and marked as inferred.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Hold;
use super::calibration::Releases;
use super::reads::Piece;
use super::stretch::{Batch, Sort, Stretch};
use crate::tables::{Tables, Thread};
use crate::wait::{Blame, Evidence, Holder};
use crate::waits::{Sighted, Source};

/// So many of a lock's samples are kept for holders that have no later ones: a second's worth.
const RECENT_SAMPLES: usize = 256;
/// The search for a thread's nearest sample passes this many of other threads at most, which keeps
/// it linear.
const NEAREST_SAMPLES: usize = 256;
/// A thread's time is guessed to be at this many of its sites at most.
const MOST_HABITS: usize = 16;

/// A lock's latest stack samples from stretches that were no whole holds, the oldest first.
#[derive(Default)]
pub(super) struct Recent(VecDeque<Sighted>);

/// The holders among which the time of a thread without samples of its own is shared.
#[derive(Default)]
struct Pool {
    holders: Vec<Holder>,
    /// Whether any of them is a sample, and not only a habit.
    is_sampled: bool,
    /// The time to share, and how much of it has been.
    wanted_ns: u64,
    given_ns: u64,
}

/// A pool's thread, and whether that was running.
type PoolKey = (u64, bool);

pub(super) struct Placer<'a> {
    pub batch: &'a Batch,
    /// One for each of the batch's sightings.
    pub sighted: &'a [Sighted],
    pub releases: Releases<'a>,
    pub tables: &'a Tables,
    /// Whether this lock's direct stretches are whole holds.
    pub holds_are_whole: bool,
    /// Whether its other stretches have so few holds that their ends are as good as samples.
    pub holds_are_slow: bool,
}

impl Placer<'_> {
    /// Gives each piece its site, and passes the holds on in order.
    pub fn place(&self, pieces: &[Piece], recent: &mut Recent, out: &mut impl FnMut(Hold)) {
        let mut pools: FxHashMap<PoolKey, Pool> = FxHashMap::default();
        for piece @ (hold, _) in pieces {
            if let Some((thread, stretch)) = self.unplaced(piece)
                && self.own_samples(thread, stretch, hold).next().is_none()
                && !self.has_telling_end(thread, stretch)
            {
                pools
                    .entry((thread.id, hold.running))
                    .or_default()
                    .wanted_ns += hold.end - hold.start;
            }
        }
        let fresh = self.fill(&mut pools, recent);
        for piece @ &(hold, index) in pieces {
            let stretch = &self.batch.stretches[index as usize];
            let Some((thread, _)) = self.unplaced(piece) else {
                self.follow_samples(hold, stretch, true, out);
                continue;
            };
            if self.own_samples(thread, stretch, &hold).next().is_some() {
                self.follow_samples(hold, stretch, false, out);
                continue;
            }
            let end = stretch.end_of(thread, self.releases);
            match pools.get_mut(&(thread.id, hold.running)) {
                Some(pool)
                    if !self.has_telling_end(thread, stretch)
                        && (pool.is_sampled || end.is_none() && !pool.holders.is_empty()) =>
                {
                    pool.share(hold, thread, out)
                }
                _ => {
                    let is_guess = hold.evidence == Evidence::Owner;
                    let end = end.map(|end| Holder {
                        inferred: end.inferred || is_guess,
                        ..end
                    });
                    let blame = Blame::Holder(end.unwrap_or(Holder::at(thread, None)));
                    out(Hold { blame, ..hold });
                }
            }
        }
        recent.0.extend(fresh);
        recent
            .0
            .drain(..recent.0.len().saturating_sub(RECENT_SAMPLES));
    }

    #[inline]
    fn is_whole(&self, stretch: &Stretch) -> bool {
        self.holds_are_whole && stretch.sort() == Sort::Direct
    }

    fn has_telling_end(&self, thread: Thread, stretch: &Stretch) -> bool {
        self.holds_are_slow
            && (stretch.end_of(thread, self.releases)).is_some_and(|end| !end.inferred)
    }

    /// The piece's thread and stretch, unless the events show its site or it has no holder.
    #[inline]
    fn unplaced(&self, (hold, index): &Piece) -> Option<(Thread, &Stretch)> {
        let (holder, stretch) = (hold.blame.holder()?, &self.batch.stretches[*index as usize]);
        let is_placed = self.is_whole(stretch) && holder.stack.is_some() && !holder.inferred;
        let is_reader =
            hold.evidence.is_sampled() && holder.stack.is_some() && stretch.reader().is_some();
        (!is_placed && !is_reader).then_some((holder.thread, stretch))
    }

    /// The indexes of the thread's samples in the stretch, from the last one before `hold` on.
    fn own_samples(
        &self,
        thread: Thread,
        stretch: &Stretch,
        hold: &Hold,
    ) -> impl Iterator<Item = usize> + use<'_> {
        let all = stretch.sightings();
        let is_before = |&(time, _): &(u64, _)| time <= hold.start;
        let after = all.start + self.batch.sightings[all.clone()].partition_point(is_before);
        // A running thread without a locking frame was caught on its way in or out.
        let has_end =
            hold.running && !all.is_empty() && stretch.end_of(thread, self.releases).is_some();
        let is_own = move |&index: &usize| {
            let holder = &self.sighted[index].holder;
            holder.thread.id == thread.id && !(has_end && holder.inferred)
        };
        let before = (all.start..after).rev().take(NEAREST_SAMPLES).find(is_own);
        before
            .into_iter()
            .chain((after..all.end).take(NEAREST_SAMPLES).filter(is_own))
    }

    /// Cuts a hold between its thread's samples. If it `is_placed`, they only say what it was doing.
    #[inline]
    fn follow_samples(
        &self,
        mut hold: Hold,
        stretch: &Stretch,
        is_placed: bool,
        out: &mut impl FnMut(Hold),
    ) {
        let Some(&named) = hold
            .blame
            .holder()
            .filter(|_| !stretch.sightings().is_empty())
        else {
            return out(hold);
        };
        let end = stretch
            .end_of(named.thread, self.releases)
            .filter(|end| !end.inferred);
        let mut samples = self.own_samples(named.thread, stretch, &hold).peekable();
        while let Some(index) = samples.next().filter(|_| hold.start < hold.end) {
            let (time, seen) = (self.batch.sightings[index].0, self.sighted[index]);
            let border = |&next: &usize| time.midpoint(self.batch.sightings[next].0);
            // Among a few holds, the one that ends the stretch is as good as another sample.
            let ends_elsewhere = !is_placed
                && self.holds_are_slow
                && hold.running
                && end.is_some_and(|end| end.stack != seen.holder.stack);
            let last = if ends_elsewhere {
                time.midpoint(stretch.end)
            } else {
                hold.end
            };
            let until = samples
                .peek()
                .map_or(last, border)
                .clamp(hold.start, hold.end);
            // A sample that shows no locking frame of its own is at the site that the events show.
            let site = match end {
                _ if is_placed => Some(named),
                Some(end) if seen.holder.stack == end.stack => Some(end),
                Some(end) if seen.holder.inferred && hold.evidence == Evidence::Release => {
                    Some(end)
                }
                _ => None,
            };
            let holder = Holder {
                doing: seen.holder.doing.filter(|_| seen.source != Source::Notify),
                cause: seen.holder.cause,
                ..site.unwrap_or(seen.shown())
            };
            let evidence = match hold.evidence {
                Evidence::Release | Evidence::Owner if site.is_none() => Evidence::Sample,
                evidence => evidence,
            };
            out(Hold {
                end: until,
                blame: Blame::Holder(holder),
                evidence,
                ..hold
            });
            hold.start = until;
        }
        if hold.start < hold.end {
            let holder = end.filter(|_| !is_placed).unwrap_or(named);
            out(Hold {
                blame: Blame::Holder(holder),
                ..hold
            });
        }
    }

    /// Gives each pool its thread's samples, and returns the batch's that are fit for that.
    fn fill(&self, pools: &mut FxHashMap<PoolKey, Pool>, recent: &Recent) -> Vec<Sighted> {
        let stretches = self.batch.stretches.iter();
        let fresh: Vec<Sighted> = stretches
            .filter(|stretch| !stretch.sightings().is_empty() && !self.is_whole(stretch))
            .flat_map(|stretch| {
                let own = self.sighted[stretch.sightings()].iter();
                own.filter(move |seen| !self.has_telling_end(seen.holder.thread, stretch))
            })
            .filter(|seen| seen.source != Source::Notify && seen.holder.stack.is_some())
            .filter(|seen| !seen.holder.inferred)
            .copied()
            .collect();
        // Signals are a fair sample of a running thread, and walks of a resting one.
        for is_fair in [true, false] {
            for samples in [
                &mut fresh.iter() as &mut dyn Iterator<Item = _>,
                &mut recent.0.iter(),
            ] {
                let mut found: FxHashMap<PoolKey, Vec<Holder>> = FxHashMap::default();
                for seen in samples {
                    let key = (
                        seen.holder.thread.id,
                        (seen.source == Source::Signal) == is_fair,
                    );
                    if pools.get(&key).is_some_and(|pool| pool.holders.is_empty()) {
                        found.entry(key).or_default().push(seen.shown());
                    }
                }
                for (key, holders) in found {
                    pools.entry(key).or_default().holders = holders;
                }
            }
        }
        let mut habits = None;
        for (&(thread, _), pool) in pools {
            pool.is_sampled = !pool.holders.is_empty();
            // A slow lock has so few such samples that one alone would claim too much.
            if self.holds_are_slow || !pool.is_sampled {
                pool.holders.extend(
                    habits
                        .get_or_insert_with(|| self.habits())
                        .get(&thread)
                        .into_iter()
                        .flatten(),
                );
            }
        }
        fresh
    }

    /// For each thread, the sites at which it took or released the lock, each once.
    fn habits(&self) -> FxHashMap<u64, Vec<Holder>> {
        let mut habits: FxHashMap<u64, Vec<Holder>> = FxHashMap::default();
        let stretches = self.batch.stretches.iter();
        for end in stretches.filter_map(|stretch| stretch.closer(self.releases)) {
            let Some(site) = end.stack.filter(|_| !end.inferred) else {
                continue;
            };
            let sites = habits.entry(end.thread.id).or_default();
            let is_same = |known: &Holder| {
                known.stack.map(|known| self.tables.path(known)) == Some(self.tables.path(site))
            };
            if sites.len() < MOST_HABITS && !sites.iter().any(is_same) {
                sites.push(Holder {
                    inferred: true,
                    ..end
                });
            }
        }
        habits
    }
}

impl Pool {
    /// Gives the holders equal turns at the pool's time, in order.
    fn share(&mut self, mut hold: Hold, thread: Thread, out: &mut impl FnMut(Hold)) {
        let turn_ns = self.wanted_ns.div_ceil(self.holders.len() as u64);
        while hold.start < hold.end {
            let turn = self.given_ns / turn_ns;
            let length = (hold.end - hold.start).min((turn + 1) * turn_ns - self.given_ns);
            let holder = Holder {
                thread,
                ..self.holders[turn as usize]
            };
            out(Hold {
                end: hold.start + length,
                blame: Blame::Holder(holder),
                evidence: Evidence::Statistical,
                ..hold
            });
            hold.start += length;
            self.given_ns += length;
        }
    }
}
