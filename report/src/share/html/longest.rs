//! Keeps the longest waits of each time slice, lock or thread, which a sample could miss, and says
//! how long the others can be.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::axis::MOST_SLICES;
use super::point::KeptWait;

/// The page lists 10. The others step in where a selected time cuts some of those short.
const PLACES: usize = 14;
/// So that no slice is ever given up.
const MOST_KEYS: usize = MOST_SLICES as usize;

/// The longest waits for each key.
#[derive(Default)]
pub struct Longest {
    rankings: FxHashMap<u64, Ranking>,
    /// The longest wait of a key that has no ranking.
    unranked_ns: u64,
}

#[derive(Default)]
struct Ranking {
    /// The longest first.
    waits: Vec<Rc<KeptWait>>,
    /// The longest wait that is not among them.
    omitted_ns: u64,
}

impl Longest {
    /// Calls `keep` if a wait of `ns` is among the longest of its key.
    #[inline]
    pub fn offer(&mut self, key: u64, ns: u64, keep: impl FnOnce() -> Rc<KeptWait>) {
        if let Some(ranking) = self.rankings.get_mut(&key) {
            ranking.offer(ns, keep);
        } else if ns > self.unranked_ns {
            let ranking = Ranking {
                waits: vec![keep()],
                omitted_ns: self.unranked_ns,
            };
            self.rankings.insert(key, ranking);
            if self.rankings.len() > MOST_KEYS {
                self.give_up_keys();
            }
        }
    }

    /// Merges each key with its neighbour.
    pub fn halve_keys(&mut self) {
        for (key, ranking) in std::mem::take(&mut self.rankings) {
            let merged = self.rankings.entry(key / 2).or_default();
            merged.omitted_ns = merged.omitted_ns.max(ranking.omitted_ns);
            for wait in ranking.waits {
                if merged.waits.iter().all(|known| known.number != wait.number) {
                    merged.offer(wait.blocked_ns, || wait);
                }
            }
        }
    }

    pub fn waits(&self) -> impl Iterator<Item = &Rc<KeptWait>> {
        self.rankings.values().flat_map(|ranking| &ranking.waits)
    }

    /// No wait of `key` that is missing from [`Self::waits`] is longer.
    pub fn omitted_ns(&self, key: u64) -> u64 {
        self.rankings
            .get(&key)
            .map_or(self.unranked_ns, |ranking| ranking.omitted_ns)
    }

    /// Keeps the three quarters of the keys that have the longest waits.
    fn give_up_keys(&mut self) {
        let mut rankings: Vec<_> = self.rankings.drain().collect();
        rankings
            .sort_unstable_by_key(|(key, ranking)| (Reverse(ranking.waits[0].blocked_ns), *key));
        for (_, ranking) in rankings.split_off(MOST_KEYS * 3 / 4) {
            self.unranked_ns = self.unranked_ns.max(ranking.waits[0].blocked_ns);
        }
        self.rankings.extend(rankings);
    }
}

impl Ranking {
    #[inline]
    fn offer(&mut self, ns: u64, keep: impl FnOnce() -> Rc<KeptWait>) {
        if ns <= self.omitted_ns {
            return;
        }
        let place = self.waits.partition_point(|other| other.blocked_ns >= ns);
        self.waits.insert(place, keep());
        if self.waits.len() > PLACES
            && let Some(omitted) = self.waits.pop()
        {
            self.omitted_ns = self.omitted_ns.max(omitted.blocked_ns);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rustc_hash::FxHashSet;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn no_omitted_wait_exceeds_its_bound(
            waits in prop::collection::vec((prop_oneof![0..5u64, 0..2000u64], 0..1000u64), 0..3000),
        ) {
            let mut longest = Longest::default();
            for (number, &(key, blocked_ns)) in (0..).zip(&waits) {
                longest.offer(key, blocked_ns, || Rc::new(KeptWait { number, blocked_ns, ..KeptWait::default() }));
            }
            let kept: FxHashSet<u64> = longest.waits().map(|wait| wait.number).collect();
            prop_assert!(kept.len() <= PLACES * MOST_KEYS);
            for (number, &(key, ns)) in (0..).zip(&waits) {
                prop_assert!(kept.contains(&number) || ns <= longest.omitted_ns(key));
            }
        }
    }
}
