//! Sums of time by key.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Time by key.
#[derive(Clone, Debug)]
pub(crate) struct Tally<K>(FxHashMap<K, u64>);

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Eq + Hash> Tally<K> {
    #[inline]
    pub fn add(&mut self, key: K, ns: u64) {
        *self.0.entry(key).or_default() += ns;
    }

    /// The same time by coarser keys, less what has none.
    pub fn regroup<L: Copy + Eq + Hash>(&self, coarser: impl Fn(K) -> Option<L>) -> Tally<L> {
        let mut tally = Tally::default();
        for (&key, &ns) in &self.0 {
            if let Some(key) = coarser(key) {
                tally.add(key, ns);
            }
        }
        tally
    }

    pub fn ranked(&self) -> Vec<(K, u64)> {
        let mut ranked: Vec<(K, u64)> = self.0.iter().map(|(&key, &ns)| (key, ns)).collect();
        ranked.sort_by_key(|&(_, ns)| Reverse(ns));
        ranked
    }

    pub fn get(&self, key: K) -> u64 {
        self.0.get(&key).copied().unwrap_or(0)
    }

    pub fn scale(&mut self, factor: f64) {
        self.0
            .values_mut()
            .for_each(|ns| *ns = (*ns as f64 * factor) as u64);
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn top(&self) -> Option<(K, u64)> {
        self.0
            .iter()
            .map(|(&key, &ns)| (key, ns))
            .max_by_key(|&(_, ns)| ns)
    }
}

/// [`Leaders`] are exact up to this many keys.
const MOST_LEADERS: usize = 14_000;

/// Time by key, in bounded space. With too many keys it forgets the lighter half, so a key that
/// comes back has too little.
#[derive(Clone, Debug)]
pub(crate) struct Leaders<K>(Tally<K>);

impl<K> Default for Leaders<K> {
    fn default() -> Self {
        Self(Tally::default())
    }
}

impl<K: Copy + Eq + Hash> Leaders<K> {
    /// Returns whether the key is new, or had been forgotten.
    #[inline]
    pub fn add(&mut self, key: K, ns: u64) -> bool {
        match self.0.0.get_mut(&key) {
            Some(sum) => *sum += ns,
            None => return self.add_key(key, ns),
        }
        false
    }

    pub fn tally(&self) -> &Tally<K> {
        &self.0
    }

    #[cold]
    fn add_key(&mut self, key: K, ns: u64) -> bool {
        let sums = &mut self.0.0;
        if sums.len() == MOST_LEADERS {
            let mut all: Vec<(K, u64)> = sums.drain().collect();
            let (heavier, ..) =
                all.select_nth_unstable_by_key(MOST_LEADERS / 2, |&(_, ns)| Reverse(ns));
            sums.extend(heavier.iter().copied());
        }
        sums.insert(key, ns).is_none()
    }
}

/// A majority vote in constant space: a `candidate` with over half of the time always ends as `leader`.
#[inline]
pub(crate) fn vote<K: PartialEq>(leader: &mut Option<K>, lead_ns: &mut u64, candidate: K, ns: u64) {
    if leader.as_ref() == Some(&candidate) {
        *lead_ns = lead_ns.saturating_add(ns);
    } else {
        if ns >= *lead_ns {
            *leader = Some(candidate);
        }
        *lead_ns = lead_ns.abs_diff(ns);
    }
}
