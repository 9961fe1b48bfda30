//! Takes a lock's marks to its holds, one batch at a time.

use super::Hold;
use super::calibration::{Calibration, reject_contradicted};
use super::reads::{Piece, Strata};
use super::sites::{Placer, Recent};
use super::stretch::{Batch, Opening, Sort, Stretch};
use crate::disturbances::Disturbances;
use crate::tables::{Lock, Tables};
use crate::waits::{Entry, LockingFrames, Sighted, Source};

/// A hold is judged without its release once it has lasted this long, or has this many marks.
/// Both only bound memory.
const LONGEST_STRETCH_NS: u64 = 60_000_000_000;
const MOST_MARKS: usize = 200_000;
/// Direct stretches are whole holds if this share of their witnesses find the release's thread and
/// site. A release that wakes nobody, since another thread spins, makes one stretch of several holds.
const WHOLE_SHARE: f64 = 0.9;
/// The release is believed until this many witnesses have been heard; fewer cannot tell that share.
const FEWEST_WITNESSES: f64 = 20.0;
/// Earlier batches weigh as much as this many witnesses at most, so that a lock can turn hot.
const REMEMBERED_WITNESSES: f64 = 500.0;
/// Holds that take this long on average outlast a wake-up several times over, so only few of them
/// can go unseen before the next release that is seen.
const SLOW_HOLD_NS: u64 = 200_000;

/// What carries over from one batch of a lock to the next.
#[derive(Default)]
pub(crate) struct LockHolds {
    opening: Opening,
    recent: Recent,
    witnesses: f64,
    agreeing: f64,
    /// The total length and the number of its direct stretches.
    direct: (u64, u64),
}

/// Buffers that all locks use in turn.
#[derive(Default)]
pub(crate) struct Scratch {
    batch: Batch,
    strata: Strata,
    pieces: Vec<Piece>,
}

/// What is known of the whole recording.
pub(crate) struct Sources<'a> {
    pub frames: &'a LockingFrames,
    pub calibration: &'a mut Calibration,
    pub disturbances: &'a Disturbances,
    pub tables: &'a mut Tables,
}

impl LockHolds {
    /// When the time begins that has no holds yet, given the marks that are left.
    pub fn unsettled_since(&self, marks: &[Entry]) -> Option<u64> {
        match self.opening.waiters {
            0 => marks.first().map(|&(time, _)| time),
            _ => Some(self.opening.time),
        }
    }

    /// When its samples were last of use, if it has any.
    pub fn sampled_until(&self) -> Option<u64> {
        (self.witnesses >= 1.0).then_some(self.opening.time)
    }

    /// Passes on the holds that are over by `horizon`, and returns how many marks they took.
    pub fn extend(
        &mut self,
        lock: Lock,
        marks: &[Entry],
        horizon: u64,
        sources: &mut Sources<'_>,
        scratch: &mut Scratch,
        out: &mut impl FnMut(Hold),
    ) -> usize {
        let Scratch {
            batch,
            strata,
            pieces,
        } = scratch;
        let ripe = &marks[..marks.partition_point(|&(time, _)| time <= horizon)];
        let mut used = batch.fill(ripe, &mut self.opening, None);
        let since = self.unsettled_since(marks);
        let is_overdue =
            since.is_some_and(|since| horizon.saturating_sub(since) > LONGEST_STRETCH_NS);
        if used == 0 && (is_overdue || ripe.len() > MOST_MARKS) {
            used = batch.fill(ripe, &mut self.opening, Some(horizon));
        }
        if batch.stretches.is_empty() {
            return used;
        }

        let sighted = self.calibrate(lock, batch, sources);
        let releases = sources.calibration.releases();
        strata.lay_out(batch, releases, sources.disturbances, sources.tables);
        sources.tables.add_by_events(lock, strata.by_events());
        strata.judge(batch, pieces);
        let placer = Placer {
            batch,
            sighted: &sighted,
            releases,
            tables: sources.tables,
            holds_are_whole: self.holds_are_whole(),
            holds_are_slow: self.holds_are_whole() && self.direct.0 >= self.direct.1 * SLOW_HOLD_NS,
        };
        placer.place(pieces, &mut self.recent, out);
        used
    }

    fn holds_are_whole(&self) -> bool {
        self.witnesses < FEWEST_WITNESSES || self.agreeing >= self.witnesses * WHOLE_SHARE
    }

    /// Resolves the batch's samples to sites, and learns from them.
    fn calibrate(&mut self, lock: Lock, batch: &Batch, sources: &mut Sources<'_>) -> Vec<Sighted> {
        let Sources {
            frames,
            calibration,
            tables,
            ..
        } = sources;
        let locate = |(_, seen): &(u64, _)| frames.locate(lock, seen, tables);
        let mut sighted: Vec<Sighted> = batch.sightings.iter().map(locate).collect();
        self.direct = (self.direct.0 / 2, self.direct.1 / 2);
        for stretch in &batch.stretches {
            calibration.learn_release(stretch, &sighted[stretch.sightings()], tables);
            if stretch.sort() == Sort::Direct {
                self.direct = (
                    self.direct.0 + (stretch.end - stretch.start),
                    self.direct.1 + 1,
                );
            }
        }

        let kept = (REMEMBERED_WITNESSES / self.witnesses).min(1.0);
        (self.witnesses, self.agreeing) = (self.witnesses * kept, self.agreeing * kept);
        let is_direct =
            |stretch: &&Stretch| stretch.has_samples() && stretch.sort() == Sort::Direct;
        let mut holds = Vec::new();
        for stretch in batch.stretches.iter().filter(is_direct) {
            let Some(release) = stretch.closer(calibration.releases()) else {
                continue;
            };
            let own = stretch.sightings().filter(|&index| {
                let seen = &sighted[index];
                seen.holder.thread.id == release.thread.id && seen.source != Source::Notify
            });
            // The acquisition is the better witness, since its stack is always precise.
            let sampled = own.clone().find(|&index| !sighted[index].shown().inferred);
            let witness =
                (stretch.taken_at(release.thread)).or_else(|| sighted[sampled?].holder.stack);
            let method = |site| tables.top(site).method;
            let at_one_site = (witness.zip(release.stack)).map(|(a, b)| method(a) == method(b));
            let mut owners = batch
                .reads_of(stretch)
                .iter()
                .filter_map(|(_, read)| read.thread());
            let has_other_owner = owners.any(|owner| owner.id != release.thread.id);
            if let Some(agrees) = if has_other_owner {
                Some(false)
            } else {
                at_one_site
            } {
                self.witnesses += 1.0;
                self.agreeing += f64::from(agrees);
            }
            let end = stretch.end_of(release.thread, calibration.releases());
            if let Some(site) = end.filter(|end| !end.inferred).and_then(|end| end.stack) {
                holds.extend(own.map(|index| (index, site)));
            }
        }

        let key = |index: usize| (tables.lock(lock).class, batch.sightings[index].1.stack);
        for (index, site) in holds {
            if self.holds_are_whole() && sighted[index].source == Source::Signal {
                calibration.learn_sample(key(index), &sighted[index], site, tables);
            }
        }
        for (index, seen) in sighted.iter_mut().enumerate() {
            if seen.source == Source::Signal {
                calibration.correct(key(index), seen, tables);
            }
        }
        if sighted.iter().any(|seen| seen.source == Source::Signal) {
            reject_contradicted(batch, &mut sighted, calibration.releases(), tables);
        }
        sighted
    }
}
