//! Keeps very long queues affordable. Each waiter has a part for every hold ahead of it, so a queue
//! of 100,000 virtual threads would take 10 billion steps. Instead, each run of neighbouring
//! segments goes to one of their stacks, chosen so that every stack's total stays right.

use rustc_hash::FxHashMap;

use super::history::Segment;
use crate::wait::Evidence;

/// A batch may always have this many parts, and [`PARTS_PER_SEGMENT`] more for each segment.
const FREE_PARTS: f64 = 2e6;
const PARTS_PER_SEGMENT: f64 = 128.0;

/// Thins `segments[from..]` if they would make too many parts.
pub(super) fn coarsen(segments: &mut Vec<Segment>, from: usize) {
    let fresh = &segments[from..];
    let parts: f64 = fresh.iter().map(|segment| f64::from(segment.waiters)).sum();
    let run_length =
        (parts / (FREE_PARTS + PARTS_PER_SEGMENT * fresh.len() as f64)).ceil() as usize;
    if run_length < 2 {
        return;
    }
    let blocked =
        |segment: &Segment| (segment.end - segment.start) as f64 * f64::from(segment.waiters);
    // What each stack has caused, less what it has been given.
    let mut owed = FxHashMap::default();
    let mut coarse = Vec::new();
    let unbroken = fresh.chunk_by(|a, b| a.end == b.start && a.pause == b.pause);
    for run in unbroken.flat_map(|segments| segments.chunks(run_length)) {
        for segment in run {
            *owed.entry(segment.blame.stack()).or_insert(0.0) += blocked(segment);
        }
        let debt = |segment: &&Segment| (owed[&segment.blame.stack()], blocked(segment));
        let chosen = run.iter().max_by(|a, b| {
            debt(a)
                .partial_cmp(&debt(b))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        let (Some(chosen), Some(last)) = (chosen, run.last()) else {
            continue;
        };
        owed.entry(chosen.blame.stack())
            .and_modify(|debt| *debt -= run.iter().map(blocked).sum::<f64>());
        coarse.push(Segment {
            start: run[0].start,
            end: last.end,
            evidence: Evidence::Statistical,
            ..*chosen
        });
    }
    segments.truncate(from);
    segments.extend(coarse);
}
