//! Sums of time by key.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Time by key.
#[derive(Clone, Debug)]
pub(super) struct Tally<K>(FxHashMap<K, u64>);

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
