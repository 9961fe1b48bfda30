//! Decides for each stretch whether to follow its verdict or the samples, and explains it.

use super::claims::{Basis, Sighted};
use super::compare::{agrees, compare_ends, compare_reads, compare_stacks, inner};
use super::deal::Deal;
use super::history::Segments;
use super::mark::{Doubt, Reading, Source};
use super::memory::{Memory, SLOW_HOLD_NS};
use super::piles::Piles;
use super::screen::screen;
use super::sites::Sites;
use super::stretch::{Batch, Closing, Sample, Sort, State, Stretch};
use crate::tables::{Lock, Tables, Thread};
use crate::timeline::Disturbances;
use crate::wait::{Blame, Evidence, Holder};

/// A stretch this long has reads of its own, and is judged by those even on a hot lock.
const LONG_STRETCH_NS: u64 = 2_000_000;
/// Up to this length that takes reads which all find one thread. On busy processors there may be none.
const VERY_LONG_STRETCH_NS: u64 = 20_000_000;
/// Where a running thread may have held the lock many times, its stack counts this far each way.
const REACH_NS: u64 = 1_000_000;
/// Below this share of stack samples that agree with them, a stretch's ends name no site.
const ENDS_AGREEMENT: f64 = 0.6;
/// Nor do they below this share of reads that agree, since the lock then changes hands in between.
/// The stack samples cannot tell: one delays its thread, which tends to end the stretch there.
const ENDS_OWNER_AGREEMENT: f64 = 0.8;
/// How far the search for a thread's nearest stack sample goes.
const NEAREST_SAMPLES: usize = 256;

/// One batch of one lock, with its stack samples resolved to locking frames.
pub(super) struct Case<'a> {
    pub batch: &'a Batch,
    pub memory: &'a Memory,
    sites: &'a Sites,
    /// One for each of the batch's sightings.
    sighted: &'a [Sighted],
    disturbances: &'a Disturbances,
    /// The stack samples, and the places where threads entered and released; made when first needed.
    piles: Option<Piles>,
    habits: Option<Piles>,
}

/// Explains all of `batch`.
pub(super) fn judge(
    lock: Lock,
    batch: &Batch,
    memory: &mut Memory,
    sites: &mut Sites,
    tables: &mut Tables,
    disturbances: &Disturbances,
    segments: &mut Segments<'_>,
) {
    let mut sighted: Vec<Sighted> = batch
        .sightings
        .iter()
        .map(|sample| sites.locate(lock, &sample.value, tables))
        .collect();
    memory.age();
    for stretch in batch.stretches.iter().filter(|_| batch.has_doubts) {
        vote(stretch, stretch.share_of(&sighted), sites, tables);
    }
    for stretch in batch.sampled() {
        compare_reads(stretch, batch, memory, sites);
        compare_ends(stretch, memory, sites, tables);
    }
    if memory.direct_stretches_are_holds() {
        memory.claims.learn(batch, &mut sighted, sites, tables);
    }
    memory.claims.apply(batch, &mut sighted, tables);
    screen(batch, &mut sighted, memory, sites, tables);
    for stretch in batch.sampled() {
        compare_stacks(stretch, batch, &sighted, memory, sites, tables);
    }

    let mut case = Case {
        batch,
        sites,
        memory,
        sighted: &sighted,
        disturbances,
        piles: None,
        habits: None,
    };
    let mut deals = Sort::ALL.map(|sort| Deal::prepare(&mut case, sort));
    for stretch in batch
        .stretches
        .iter()
        .filter(|stretch| stretch.start < stretch.end)
    {
        segments.begin(stretch);
        match &mut deals[stretch.sort() as usize] {
            Some(deal) if case.may_deal(stretch) => {
                deal.explain(stretch, case.verdict(stretch), segments)
            }
            _ => case.explain(stretch, segments),
        }
    }
    for (seen, sample) in sighted.iter().zip(&batch.sightings) {
        memory.remember(*seen, sample.value.source);
    }
}

/// Learns where a doubtful release really is, from what its thread did before it.
#[inline]
fn vote(stretch: &Stretch, sighted: &[Sighted], sites: &mut Sites, tables: &Tables) {
    let Closing::Released(release) = &stretch.closing else {
        return;
    };
    if release.doubt == Doubt::None {
        return;
    }
    let took_at = match stretch.opening {
        State::Taken(thread, stack) if thread.id == release.thread.id => stack,
        _ => None,
    };
    // Unless the stretch is one hold, an earlier sample may be of a hold whose release went unseen.
    let usable = if stretch.sort() == Sort::Direct {
        sighted.len()
    } else {
        1
    };
    let own = sighted.iter().rev().take(usable);
    let best = own
        .take_while(|seen| seen.holder.thread.id == release.thread.id)
        .filter(|seen| !seen.holder.inferred)
        .min_by_key(|seen| seen.basis != Basis::Exact);
    let witness = took_at.map(|stack| (stack, Basis::Exact));
    if let Some((stack, basis)) =
        witness.or(best.and_then(|seen| Some((seen.holder.stack?, seen.basis))))
    {
        sites.vote(release, stack, basis, tables);
    }
}

impl Case<'_> {
    #[inline]
    fn verdict(&self, stretch: &Stretch) -> (Blame, Evidence) {
        if self.disturbances.has_loss(stretch.start, stretch.end) {
            return (Blame::Unknown, Evidence::None);
        }
        stretch.verdict(self.sites)
    }

    /// Whether the samples of the whole batch may explain the stretch, in place of its own.
    #[inline]
    pub fn may_deal(&self, stretch: &Stretch) -> bool {
        let length = stretch.end - stretch.start;
        let has_few_holds =
            length >= SLOW_HOLD_NS && stretch.sort() == Sort::Blind && self.memory.is_slow();
        !has_few_holds
            && (length < LONG_STRETCH_NS
                || (length < VERY_LONG_STRETCH_NS && !self.may_be_one_hold(stretch)))
            && !self.disturbances.has_loss(stretch.start, stretch.end)
    }

    /// Whether the stretch's reads all find one thread. Where releases go unseen that takes two:
    /// a lone read cannot disagree, and following it overstates the longest holds.
    fn may_be_one_hold(&self, stretch: &Stretch) -> bool {
        let owner = |read: &Sample<Reading>| read.value.thread().map(|thread| thread.id);
        match self.batch.reads_of(stretch) {
            [] => false,
            [_] => stretch.sort() == Sort::Direct,
            [first, rest @ ..] => rest.iter().all(|read| owner(read) == owner(first)),
        }
    }

    /// Where the owner that a read found was holding the lock, by all but the stretch's own samples.
    pub fn holder_at(&mut self, reading: Reading, stretch: &Stretch) -> Option<Holder> {
        let at_end = stretch.end_of(reading.thread()?, self.sites);
        let ends_mislead = match stretch.sort() {
            // The thread that ends it cannot have held the lock before, as it was waiting.
            Sort::HandOff => false,
            _ if self.memory.is_slow() => false,
            sort => {
                self.memory.stacks[sort as usize].is_below(ENDS_AGREEMENT)
                    || self.memory.owners[sort as usize].is_below(ENDS_OWNER_AGREEMENT)
            }
        };
        if at_end.is_some_and(|end| !end.inferred) && !ends_mislead {
            return at_end;
        }
        let piles = self.piles.get_or_insert_with(|| {
            let sources = self
                .batch
                .sightings
                .iter()
                .map(|sample| sample.value.source);
            Piles::new(
                self.sighted.iter().copied().zip(sources),
                self.memory.recent.iter().copied(),
            )
        });
        if let Some(holder) = piles.own(reading).or(at_end) {
            return Some(holder);
        }
        let habits = self
            .habits
            .get_or_insert_with(|| Piles::of_ends(self.batch, self.sites));
        let habit = habits.own(reading).map(|holder| Holder {
            inferred: true,
            ..holder
        });
        habit.or_else(|| piles.any(reading))
    }

    /// Follows the verdict, except around the samples that contradict it.
    #[inline]
    fn explain(&mut self, stretch: &Stretch, segments: &mut Segments<'_>) {
        let (verdict, evidence) = self.verdict(stretch);
        if !stretch.has_samples() && verdict.stack() != Err(Blame::NO_STACK) {
            return segments.push(stretch.end, verdict, evidence);
        }
        let inner = inner(stretch);
        let reads = self.batch.reads_of(stretch).iter();
        let mut reads: Vec<(u64, Reading)> = reads
            .filter(|read| evidence == Evidence::None || inner.contains(&read.time))
            .map(|read| (read.time, read.value))
            .collect();
        if reads.is_empty() && evidence != Evidence::Release {
            let sightings = self
                .batch
                .sightings_of(stretch)
                .iter()
                .filter(|seen| seen.value.source != Source::Notify);
            reads.extend(sightings.map(|seen| (seen.time, Reading::Resting(seen.value.thread))));
        }
        if reads.is_empty() {
            reads.push((stretch.start, Reading::Unnamed));
        }
        for (index, &(time, reading)) in reads.iter().enumerate() {
            let until = reads
                .get(index + 1)
                .map_or(stretch.end, |next| time.midpoint(next.0));
            let confirmed = evidence == Evidence::Release && agrees(reading, &verdict);
            let evidence_of_read = if confirmed {
                evidence
            } else {
                Evidence::Sample
            };
            match (reading, verdict) {
                (Reading::Unnamed, Blame::Holder(Holder { thread, .. })) => {
                    self.explain_held(
                        until,
                        thread,
                        Reading::Running(thread),
                        evidence,
                        stretch,
                        segments,
                    );
                }
                (Reading::Unnamed, _) => segments.push(until, verdict, evidence),
                (Reading::Free, _) => segments.push(until, Blame::HandOff, evidence_of_read),
                (Reading::Running(thread) | Reading::Resting(thread), _) => {
                    self.explain_held(until, thread, reading, evidence_of_read, stretch, segments);
                }
            }
        }
    }

    /// Gives the time up to `until` to `thread`, with the stacks of its nearest samples.
    fn explain_held(
        &mut self,
        until: u64,
        thread: Thread,
        reading: Reading,
        evidence: Evidence,
        stretch: &Stretch,
        segments: &mut Segments<'_>,
    ) {
        let at_end = stretch.end_of(thread, self.sites);
        let (samples, sighted) = (
            self.batch.sightings_of(stretch),
            stretch.share_of(self.sighted),
        );
        // Only then can the thread have held the lock more than once within the stretch.
        let several_holds = stretch.sort() != Sort::Direct || self.memory.is_hot(Sort::Direct);
        let is_brief = several_holds && matches!(reading, Reading::Running(_));
        let is_slow = self.memory.is_slow();
        let reach = if is_brief && !is_slow {
            REACH_NS
        } else {
            u64::MAX
        };
        // Among a few holds, the one that ends the stretch is as good as another stack sample.
        let closer = stretch.closer(self.sites).filter(|end| {
            is_brief
                && is_slow
                && end.thread.id == thread.id
                && end.stack.is_some()
                && !end.inferred
        });
        let near = segments.end().saturating_sub(reach)..=until.saturating_add(reach);
        let own = |&index: &usize| {
            sighted[index].holder.thread.id == thread.id
                && near.contains(&samples[index].time)
                && !(is_brief && sighted[index].holder.inferred)
        };
        let after = samples.partition_point(|sample| sample.time <= segments.end());
        let before = (0..after).rev().take(NEAREST_SAMPLES).find(own);
        let later = (after..samples.len()).take(NEAREST_SAMPLES).filter(own);
        let mut nearest = before.into_iter().chain(later).peekable();
        if nearest.peek().is_none() {
            let holder = self
                .holder_at(reading, stretch)
                .unwrap_or(Holder::at(thread, None));
            return segments.push(until, Blame::Holder(holder), evidence);
        }
        while let Some(index) = nearest.next().filter(|_| segments.end() < until) {
            let seen = sighted[index].holder;
            let holder = match at_end {
                Some(end) if seen.inferred || !(several_holds || end.inferred) => Holder {
                    doing: seen.doing,
                    cause: seen.cause,
                    ..end
                },
                Some(end) if !end.inferred && end.stack == seen.stack => seen,
                _ => sighted[index].shown(),
            };
            let doing = holder
                .doing
                .filter(|_| samples[index].value.source != Source::Notify);
            let other_site = closer.filter(|end| end.stack != holder.stack);
            let next = nearest.peek().map(|&next| samples[next].time);
            let end = next
                .or(other_site.map(|_| stretch.end))
                .map_or(until, |next| samples[index].time.midpoint(next));
            segments.push(
                end.min(until),
                Blame::Holder(Holder { doing, ..holder }),
                evidence,
            );
        }
        if let Some(holder) = closer {
            segments.push(until, Blame::Holder(holder), evidence);
        }
    }
}
