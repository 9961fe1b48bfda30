//! Keeps long queues affordable. Each waiter overlaps every hold ahead of it, so 100,000 virtual
//! threads would take 10 billion steps. Instead, runs of slices are summed once, in a binary tree,
//! and a wait adds up a few of its nodes.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::wait::{Evidence, Part};

/// A leaf of the tree sums this many slices.
const LEAF: usize = 16;
/// A sum keeps a thread apart if it has at least one part in this many. The others of one stack are
/// merged, so a lock with up to this many holders stays exact.
const MOST_THREADS: usize = 32;

/// The sums that have been needed, by their first slice and their length.
#[derive(Default)]
pub(super) struct Sums(FxHashMap<(usize, usize), Vec<Part>>);

impl Sums {
    /// Appends the parts that `slice` gives for `range`, or sums of them.
    pub fn add(
        &mut self,
        range: Range<usize>,
        slice: &impl Fn(usize) -> Part,
        parts: &mut Vec<Part>,
    ) {
        let mut first = range.start;
        while first < range.end {
            let length = 1 << first.trailing_zeros().min((range.end - first).ilog2());
            if length < LEAF {
                parts.extend((first..first + length).map(slice));
            } else {
                parts.extend_from_slice(self.node(first, length, slice));
            }
            first += length;
        }
    }

    pub fn forget_before(&mut self, slice: usize) {
        self.0.retain(|&(first, _), _| first >= slice);
    }

    fn node(&mut self, first: usize, length: usize, slice: &impl Fn(usize) -> Part) -> &[Part] {
        if !self.0.contains_key(&(first, length)) {
            let (mut parts, middle) = (Vec::new(), first + length / 2);
            self.add(first..middle, slice, &mut parts);
            self.add(middle..first + length, slice, &mut parts);
            merge(&mut parts);
            parts.shrink_to_fit();
            self.0.insert((first, length), parts);
        }
        &self.0[&(first, length)]
    }
}

/// Merges like parts. Each stack's time stays exact. Among very many threads, one stands for the
/// small ones, chosen in proportion to its time so that the threads' totals stay right in the mean.
pub(super) fn merge(parts: &mut Vec<Part>) {
    merge_by(parts, |part| Some((part.blame, part.evidence, part.pause)));
    if parts.len() > MOST_THREADS {
        let large = parts.iter().map(|part| part.ns).sum::<u64>() / MOST_THREADS as u64;
        merge_by(parts, |part| {
            let holder = part.blame.holder().filter(|_| part.ns < large)?;
            Some((
                holder.stack,
                holder.inferred,
                part.evidence.is_sampled(),
                part.pause,
            ))
        });
    }
}

/// Parts without a key stay as they are.
fn merge_by<K: Eq + std::hash::Hash>(parts: &mut Vec<Part>, key: impl Fn(&Part) -> Option<K>) {
    let mut places = FxHashMap::with_capacity_and_hasher(MOST_THREADS, FxBuildHasher);
    let mut kept = 0;
    for index in 0..parts.len() {
        let part = parts[index];
        let place = key(&part).map_or(kept, |key| *places.entry(key).or_insert(kept));
        if place == kept {
            parts[kept] = part;
            kept += 1;
            continue;
        }
        let sum = &mut parts[place];
        sum.ns += part.ns;
        (sum.start, sum.end) = (sum.start.min(part.start), sum.end.max(part.end));
        if sum.blame != part.blame {
            if sum.evidence.is_sampled() {
                sum.evidence = Evidence::Statistical;
            }
            if FxBuildHasher.hash_one((sum.start, part.start)) % sum.ns.max(1) < part.ns {
                sum.blame = part.blame;
            }
        }
    }
    parts.truncate(kept);
}
