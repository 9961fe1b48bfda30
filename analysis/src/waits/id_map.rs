//! A map for ids that are mostly small, which every event looks up several times.

use rustc_hash::FxHashMap;

/// Ids below this index a vector; the others are hashed.
const DENSE_IDS: u64 = 8192;

pub(super) struct IdMap<V> {
    dense: Vec<Option<V>>,
    /// Boxed, since a table of a million threads is half empty, and is copied as it grows.
    sparse: FxHashMap<u64, Box<V>>,
}

impl<V> Default for IdMap<V> {
    fn default() -> Self {
        Self {
            dense: Vec::new(),
            sparse: FxHashMap::default(),
        }
    }
}

impl<V> IdMap<V> {
    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<&V> {
        if id < DENSE_IDS {
            self.dense.get(id as usize)?.as_ref()
        } else {
            self.sparse.get(&id).map(Box::as_ref)
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: u64) -> Option<&mut V> {
        if id < DENSE_IDS {
            self.dense.get_mut(id as usize)?.as_mut()
        } else {
            self.sparse.get_mut(&id).map(Box::as_mut)
        }
    }

    pub fn insert(&mut self, id: u64, value: V) {
        if id < DENSE_IDS {
            self.dense
                .resize_with(self.dense.len().max(id as usize + 1), || None);
            self.dense[id as usize] = Some(value);
        } else {
            self.sparse.insert(id, Box::new(value));
        }
    }

    pub fn remove(&mut self, id: u64) {
        match self.dense.get_mut(id as usize) {
            Some(place) => *place = None,
            None => drop(self.sparse.remove(&id)),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        for place in &mut self.dense {
            place.take_if(|value| !keep(value));
        }
        self.sparse.retain(|_, value| keep(value));
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.dense
            .iter()
            .flatten()
            .chain(self.sparse.values().map(Box::as_ref))
    }

    /// The ids, in ascending order.
    pub fn ids(&self) -> Vec<u64> {
        let dense = (0..self.dense.len() as u64).filter(|&id| self.get(id).is_some());
        let mut ids: Vec<u64> = dense.chain(self.sparse.keys().copied()).collect();
        ids.sort_unstable();
        ids
    }
}
