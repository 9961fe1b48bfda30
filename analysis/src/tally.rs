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
