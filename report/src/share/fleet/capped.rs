//! Sums for a bounded number of keys, where the largest keep their places.

use std::hash::Hash;
use std::ops::AddAssign;

use rustc_hash::FxHashMap;

/// A number of waits and their time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub waits: u64,
    pub ns: u64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.waits += other.waits;
        self.ns = self.ns.saturating_add(other.ns);
    }
}

/// Each key has its sum and a `V` that describes it.
pub struct Capped<K, V> {
    pub entries: FxHashMap<K, (Amount, V)>,
    most: usize,
}

impl<K: Eq + Hash, V> Capped<K, V> {
    pub fn new(most: usize) -> Self {
        Self {
            entries: FxHashMap::default(),
            most,
        }
    }

    /// Adds `amounts`. The sums that have no place afterwards go to `spill`, so that none is lost.
    /// Keeping the first keys instead would let a JVM's start-up take the place of an incident.
    pub fn add<S>(
        &mut self,
        amounts: impl IntoIterator<Item = (K, Amount, S)>,
        mut describe: impl FnMut(S) -> V,
        mut spill: impl FnMut(&K, Amount),
    ) {
        let mut new: FxHashMap<K, (Amount, S)> = FxHashMap::default();
        for (key, amount, seed) in amounts {
            match self.entries.get_mut(&key) {
                Some((sum, _)) => *sum += amount,
                None => new.entry(key).or_insert((Amount::default(), seed)).0 += amount,
            }
        }
        let mut excess = (self.entries.len() + new.len()).saturating_sub(self.most);
        if excess > 0 {
            // Of equal sums, the new ones go first.
            let old_ranks = self.entries.values().map(|(sum, _)| (sum.ns, true));
            let new_ranks = new.values().map(|(sum, _)| (sum.ns, false));
            let mut ranks: Vec<_> = old_ranks.chain(new_ranks).collect();
            let (lower, &mut limit, _) = ranks.select_nth_unstable(excess - 1);
            excess -= lower.iter().filter(|&&rank| rank < limit).count();
            let mut stays = |key: &K, sum: Amount, is_old: bool| {
                let is_tie = (sum.ns, is_old) == limit && excess > 0;
                excess -= usize::from(is_tie);
                let goes = is_tie || (sum.ns, is_old) < limit;
                if goes {
                    spill(key, sum);
                }
                !goes
            };
            self.entries.retain(|key, (sum, _)| stays(key, *sum, true));
            new.retain(|key, (sum, _)| stays(key, *sum, false));
        }
        let described = (new.into_iter()).map(|(key, (sum, seed))| (key, (sum, describe(seed))));
        self.entries.extend(described);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_stay_and_the_rest_is_spilled_whole() {
        let (mut capped, mut spilled) = (Capped::new(3), 0);
        let mut add = |amounts: &[(char, u64)]| {
            let amounts = (amounts.iter()).map(|&(key, ns)| (key, Amount { waits: 1, ns }, ()));
            capped.add(amounts, |()| (), |_, amount| spilled += amount.ns);
            let mut keys: Vec<char> = capped.entries.keys().copied().collect();
            keys.sort_unstable();
            (String::from_iter(keys), spilled)
        };
        assert_eq!(add(&[('a', 5), ('b', 5), ('c', 9)]), ("abc".into(), 0));
        assert_eq!(add(&[('d', 5), ('e', 5), ('f', 1)]), ("abc".into(), 11));
        assert_eq!(add(&[('g', 4), ('b', 1), ('g', 4)]), ("bcg".into(), 16));
    }
}
