//! Keeps the longest waits of each lock and of each time slice, so that any selection has some.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cube::{Coordinates, Dimension};

const PER_LOCK: usize = 10;
const PER_SLICE: usize = 3;
/// The locks whose waits get into the page, and those that are followed meanwhile.
const LOCKS_SHOWN: usize = 100;
const LOCKS_FOLLOWED: usize = 5000;
const PARTS: usize = 3;

/// One wait.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct LongWait {
    pub length: u64,
    pub start: u64,
    pub open: bool,
    /// The largest shares of its blame, largest first.
    pub parts: Vec<(Coordinates, u64)>,
}

impl LongWait {
    /// Adds up the parts that have the same blame.
    pub fn new(start: u64, length: u64, open: bool, parts: &[(Coordinates, u64)]) -> Self {
        let mut shares = FxHashMap::<Coordinates, u64>::default();
        for &(at, ns) in parts {
            *shares.entry(at).or_default() += ns;
        }
        let mut parts: Vec<_> = shares.into_iter().collect();
        parts.sort_unstable_by_key(|&(at, ns)| (Reverse(ns), at));
        parts.truncate(PARTS);
        Self {
            length,
            start,
            open,
            parts,
        }
    }
}

/// Longest first.
type Ranking = Vec<Rc<LongWait>>;

#[derive(Default)]
pub struct Longest {
    by_lock: FxHashMap<u32, Ranking>,
    by_slice: FxHashMap<u32, Ranking>,
}

impl Longest {
    /// Keeps a wait if it is among the longest. Only then is `describe` called.
    pub fn offer(
        &mut self,
        waiter: Coordinates,
        slice: u32,
        length: u64,
        describe: impl Fn() -> LongWait,
    ) {
        let mut wait = None;
        let of_lock = self.by_lock.entry(waiter.get(Dimension::Lock)).or_default();
        let of_slice = self.by_slice.entry(slice).or_default();
        for (ranking, places) in [(of_lock, PER_LOCK), (of_slice, PER_SLICE)] {
            if ranking
                .get(places - 1)
                .is_none_or(|last| last.length < length)
            {
                enter(
                    ranking,
                    places,
                    Rc::clone(wait.get_or_insert_with(|| Rc::new(describe()))),
                );
            }
        }
        if self.by_lock.len() > 2 * LOCKS_FOLLOWED {
            self.keep_locks(LOCKS_FOLLOWED, |_, ranking| ranking[0].length);
        }
    }

    pub fn halve_slices(&mut self) {
        for (slice, ranking) in std::mem::take(&mut self.by_slice) {
            let merged = self.by_slice.entry(slice / 2).or_default();
            ranking
                .into_iter()
                .for_each(|wait| enter(merged, PER_SLICE, wait));
        }
    }

    /// The waits of every slice and of the heaviest locks, longest first.
    pub fn finish(mut self, lock_weights: &FxHashMap<u32, u64>) -> Ranking {
        self.keep_locks(LOCKS_SHOWN, |lock, _| {
            lock_weights.get(&lock).copied().unwrap_or(0)
        });
        let mut waits: Ranking = self
            .by_lock
            .into_values()
            .chain(self.by_slice.into_values())
            .flatten()
            .collect();
        waits.sort_unstable_by(|a, b| b.cmp(a));
        waits.dedup();
        waits
    }

    fn keep_locks(&mut self, count: usize, weigh: impl Fn(u32, &Ranking) -> u64) {
        let mut locks: Vec<_> = self.by_lock.drain().collect();
        locks.sort_unstable_by_key(|(lock, ranking)| (Reverse(weigh(*lock, ranking)), *lock));
        self.by_lock.extend(locks.into_iter().take(count));
    }
}

fn enter(ranking: &mut Ranking, places: usize, wait: Rc<LongWait>) {
    let place = ranking.partition_point(|other| other.length >= wait.length);
    ranking.insert(place, wait);
    ranking.truncate(places);
}
