//! Holds the verdict on each stretch against the samples, and decides which to follow.

use std::collections::VecDeque;

use super::deal::Deal;
use super::history::Segments;
use super::mark::{Doubt, Reading, Source};
use super::sites::Sites;
use super::stretch::{Batch, Closing, Sample, State, Stretch};
use crate::tables::{Lock, Tables, Thread};
use crate::timeline::Disturbances;
use crate::wait::{Blame, Evidence, Holder};

/// Below this share of samples that agree with the verdicts, a lock counts as hot.
const AGREEMENT_NEEDED: f64 = 0.9;
/// Fewer samples than this say too little about a lock.
const FEWEST_SAMPLES: f64 = 20.0;
/// Older batches weigh as much as this many samples at most.
const REMEMBERED_SAMPLES: f64 = 500.0;
/// A stretch this long is judged by its own samples, even on a hot lock.
const LONG_STRETCH_NS: u64 = 4_000_000;
/// Events lag what they tell of, so a sample this close to one may be of the neighbouring stretch.
const EDGE_NS: u64 = 10_000;
/// How many of a lock's latest stack samples are kept for holders that have none of their own.
const RECENT_STACKS: usize = 256;

/// What earlier batches taught about one lock.
#[derive(Default)]
pub(super) struct Memory {
    owners: Agreement,
    stacks: Agreement,
    pub recent: VecDeque<(Holder, Source)>,
}

#[derive(Default)]
struct Agreement {
    agreed: f64,
    compared: f64,
}

impl Agreement {
    fn age(&mut self) {
        let factor = (REMEMBERED_SAMPLES / self.compared).min(1.0);
        self.agreed *= factor;
        self.compared *= factor;
    }

    fn count(&mut self, agrees: bool) {
        self.agreed += f64::from(u8::from(agrees));
        self.compared += 1.0;
    }

    fn is_poor(&self) -> bool {
        self.compared >= FEWEST_SAMPLES && self.agreed < self.compared * AGREEMENT_NEEDED
    }
}

impl Memory {
    pub fn is_worth_keeping(&self) -> bool {
        self.owners.compared >= FEWEST_SAMPLES / 2.0
    }
}

/// One batch of one lock, with its stack samples resolved to locking frames.
pub(super) struct Case<'a> {
    pub batch: &'a Batch,
    pub sites: &'a Sites,
    pub memory: &'a Memory,
    /// One for each of the batch's sightings.
    pub sighted: &'a [Holder],
    disturbances: &'a Disturbances,
    hot: bool,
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
    let sighted: Vec<Holder> = batch
        .sightings
        .iter()
        .map(|&Sample { value: seen, .. }| Holder {
            cause: seen.cause,
            ..sites.locate(lock, seen.thread, seen.stack, tables)
        })
        .collect();
    memory.owners.age();
    memory.stacks.age();
    for stretch in &batch.stretches {
        vote(stretch, sighted_in(&sighted, stretch), sites, tables);
    }
    for stretch in batch
        .stretches
        .iter()
        .filter(|stretch| !stretch.reads.is_empty() || !stretch.sightings.is_empty())
    {
        compare(stretch, batch, &sighted, memory, sites, tables);
    }
    for (holder, sample) in sighted.iter().zip(&batch.sightings) {
        if memory.recent.len() == RECENT_STACKS {
            memory.recent.pop_front();
        }
        memory.recent.push_back((*holder, sample.value.source));
    }

    let hot = memory.owners.is_poor() || memory.stacks.is_poor();
    let case = Case {
        batch,
        sites,
        memory,
        sighted: &sighted,
        disturbances,
        hot,
    };
    let mut deal = Deal::prepare(&case);
    for stretch in batch
        .stretches
        .iter()
        .filter(|stretch| stretch.start < stretch.end)
    {
        segments.begin(stretch);
        match &mut deal {
            Some(deal) if case.is_dealt(stretch) => {
                deal.explain(stretch, case.verdict(stretch), segments)
            }
            _ => case.explain(stretch, segments),
        }
    }
}

fn sighted_in<'a>(sighted: &'a [Holder], stretch: &Stretch) -> &'a [Holder] {
    &sighted[stretch.sightings.start as usize..stretch.sightings.end as usize]
}

/// Learns where a doubtful release really is, from what its thread did before it.
#[inline]
fn vote(stretch: &Stretch, sighted: &[Holder], sites: &mut Sites, tables: &Tables) {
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
    // An earlier sample may be of an earlier hold, whose release went unseen.
    let last = sighted
        .last()
        .filter(|seen| seen.thread.id == release.thread.id && !seen.inferred);
    if let Some(stack) = took_at.or(last.and_then(|seen| seen.stack)) {
        sites.vote(release, stack, tables);
    }
}

/// Counts the samples that bear out the stretch's verdict, and those that do not.
fn compare(
    stretch: &Stretch,
    batch: &Batch,
    sighted: &[Holder],
    memory: &mut Memory,
    sites: &Sites,
    tables: &Tables,
) {
    let (verdict, _) = stretch.verdict(sites);
    for read in batch.reads_of(stretch) {
        memory.owners.count(agrees(read.value, &verdict));
    }
    let Ok(judged) = verdict.stack() else { return };
    for (seen, sample) in sighted_in(sighted, stretch)
        .iter()
        .zip(batch.sightings_of(stretch))
    {
        if let Some(stack) = seen
            .stack
            .filter(|_| !seen.inferred && sample.value.source != Source::Notify)
        {
            memory
                .stacks
                .count(tables.top(stack).method == tables.top(judged).method);
        }
    }
}

fn agrees(reading: Reading, verdict: &Blame) -> bool {
    match reading {
        Reading::Unnamed => true,
        Reading::Free => matches!(verdict, Blame::HandOff),
        Reading::Running(thread) | Reading::Resting(thread) => verdict
            .holder()
            .is_some_and(|holder| holder.thread.id == thread.id),
    }
}

impl Case<'_> {
    #[inline]
    pub fn verdict(&self, stretch: &Stretch) -> (Blame, Evidence) {
        if self.disturbances.has_loss(stretch.start, stretch.end) {
            return (Blame::Unknown, Evidence::None);
        }
        stretch.verdict(self.sites)
    }

    /// Whether the stretch is explained by the samples of the whole batch, not by its own.
    #[inline]
    pub fn is_dealt(&self, stretch: &Stretch) -> bool {
        self.hot
            && stretch.end - stretch.start < LONG_STRETCH_NS
            && !self.disturbances.has_loss(stretch.start, stretch.end)
    }

    pub fn is_hot(&self) -> bool {
        self.hot
    }

    /// Follows the verdict, except around the samples that contradict it.
    #[inline]
    fn explain(&self, stretch: &Stretch, segments: &mut Segments<'_>) {
        let (verdict, evidence) = self.verdict(stretch);
        if stretch.reads.is_empty()
            && stretch.sightings.is_empty()
            && verdict.stack() != Err(Blame::NO_STACK)
        {
            return segments.push(stretch.end, verdict, evidence);
        }
        let inner = stretch.start.saturating_add(EDGE_NS)..stretch.end.saturating_sub(EDGE_NS);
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
            return self.explain_until(stretch.end, (verdict, evidence), stretch, segments);
        }
        for (index, &(time, reading)) in reads.iter().enumerate() {
            let until = reads
                .get(index + 1)
                .map_or(stretch.end, |next| time.midpoint(next.0));
            let finding = match reading {
                Reading::Unnamed => (verdict, evidence),
                _ if agrees(reading, &verdict) && evidence == Evidence::Release => {
                    (verdict, evidence)
                }
                Reading::Free => (Blame::HandOff, Evidence::Sample),
                Reading::Running(thread) | Reading::Resting(thread) => {
                    (Blame::Holder(Holder::at(thread, None)), Evidence::Sample)
                }
            };
            self.explain_until(until, finding, stretch, segments);
        }
    }

    /// Gives the time up to `until` to `blame`, with the holder's stacks from its nearest samples.
    fn explain_until(
        &self,
        until: u64,
        (blame, evidence): (Blame, Evidence),
        stretch: &Stretch,
        segments: &mut Segments<'_>,
    ) {
        let Blame::Holder(holder) = blame else {
            return segments.push(until, blame, evidence);
        };
        let at_end = stretch.end_of(holder.thread, self.sites);
        let (samples, sighted) = (
            self.batch.sightings_of(stretch),
            sighted_in(self.sighted, stretch),
        );
        let own = |&index: &usize| sighted[index].thread.id == holder.thread.id;
        let after = samples.partition_point(|sample| sample.time <= segments.end());
        let before = (0..after).rev().take(RECENT_STACKS).find(own);
        let mut nearest = before
            .into_iter()
            .chain((after..samples.len()).take(RECENT_STACKS).filter(own))
            .peekable();
        if nearest.peek().is_none() {
            let holder = at_end
                .or_else(|| self.latest_stack(holder.thread))
                .unwrap_or(holder);
            return segments.push(until, Blame::Holder(holder), evidence);
        }
        // Only then can the thread have held the lock more than once within the stretch.
        let several_holds =
            self.hot || evidence != Evidence::Release || matches!(stretch.opening, State::Released);
        while let Some(index) = nearest.next().filter(|_| segments.end() < until) {
            let seen = sighted[index];
            let holder = match at_end {
                Some(end) if seen.inferred || !(several_holds || end.inferred) => Holder {
                    doing: seen.doing,
                    cause: seen.cause,
                    ..end
                },
                _ => seen,
            };
            let doing = holder
                .doing
                .filter(|_| samples[index].value.source != Source::Notify);
            let end = nearest.peek().map_or(until, |&next| {
                samples[index].time.midpoint(samples[next].time)
            });
            segments.push(
                end.min(until),
                Blame::Holder(Holder { doing, ..holder }),
                evidence,
            );
        }
    }

    /// Where the thread last held the lock, which is only a guess at where it does now.
    fn latest_stack(&self, thread: Thread) -> Option<Holder> {
        let (seen, _) = self
            .memory
            .recent
            .iter()
            .rev()
            .find(|(seen, _)| seen.thread.id == thread.id)?;
        Some(Holder {
            inferred: true,
            ..Holder::at(thread, seen.stack)
        })
    }
}
