//! Counts how far the samples bear out the verdicts, for a lock's [`Memory`].

use std::ops::Range;

use super::claims::Sighted;
use super::mark::{Reading, Source};
use super::memory::{Memory, SLOW_HOLD_NS};
use super::sites::Sites;
use super::stretch::{Batch, Sort, State, Stretch};
use crate::tables::Tables;
use crate::wait::{Blame, Holder};

/// Events lag what they tell of, so a sample this close to one may be of the neighbouring stretch.
const EDGE_NS: u64 = 10_000;

/// Counts the reads that bear out the stretch's verdict, and those that do not.
pub(super) fn compare_reads(stretch: &Stretch, batch: &Batch, memory: &mut Memory, sites: &Sites) {
    let ((verdict, _), sort) = (stretch.verdict(sites), stretch.sort() as usize);
    for read in batch.reads_of(stretch) {
        if read.value.thread().is_some() || inner(stretch).contains(&read.time) {
            memory.owners[sort].count(agrees(read.value, &verdict));
        }
        if stretch.sort() == Sort::Direct {
            memory
                .slow_holds
                .count(stretch.end - stretch.start >= SLOW_HOLD_NS);
            if read.value.thread().is_some() {
                memory.releasers.count(agrees(read.value, &verdict));
            }
        }
    }
}

/// Counts the direct stretches that end at the site at which they began, and those that do not.
pub(super) fn compare_ends(stretch: &Stretch, memory: &mut Memory, sites: &Sites, tables: &Tables) {
    if let (Sort::Direct, State::Taken(_, Some(took_at))) = (stretch.sort(), stretch.opening)
        && let Some(released_at) = stretch.closer(sites).and_then(|holder| holder.stack)
    {
        memory
            .ends
            .count(tables.top(took_at).method == tables.top(released_at).method);
    }
}

/// Counts the stack samples that bear out what the stretch's ends say, and those that do not.
pub(super) fn compare_stacks(
    stretch: &Stretch,
    batch: &Batch,
    sighted: &[Sighted],
    memory: &mut Memory,
    sites: &Sites,
    tables: &Tables,
) {
    let method = |holder: &Holder| holder.stack.map(|stack| tables.top(stack).method);
    let holders = stretch.share_of(sighted).iter().map(|seen| &seen.holder);
    for (seen, sample) in holders.zip(batch.sightings_of(stretch)) {
        if !seen.inferred
            && sample.value.source != Source::Notify
            && let Some(end) = stretch.end_of(seen.thread, sites)
        {
            memory.stacks[stretch.sort() as usize].count(method(seen) == method(&end));
        }
    }
}

/// The times at which a sample is surely of this stretch.
pub(super) fn inner(stretch: &Stretch) -> Range<u64> {
    stretch.start.saturating_add(EDGE_NS)..stretch.end.saturating_sub(EDGE_NS)
}

pub(super) fn agrees(reading: Reading, verdict: &Blame) -> bool {
    match reading {
        Reading::Unnamed => true,
        Reading::Free => matches!(verdict, Blame::HandOff),
        Reading::Running(thread) | Reading::Resting(thread) => verdict
            .holder()
            .is_some_and(|holder| holder.thread.id == thread.id),
    }
}
