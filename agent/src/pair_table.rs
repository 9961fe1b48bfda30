//! A fixed table from keys to values that any thread may use anywhere: it takes no lock and never
//! allocates. It may forget an entry, but never returns a wrong one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const WAYS: usize = 4;

/// The key is stored xored with the value, so halves of different writes do not match any key.
#[derive(Default)]
struct Entry {
    check: AtomicU64,
    value: AtomicU64,
}

impl Entry {
    #[inline]
    fn get(&self, key: u64) -> Option<u64> {
        let value = self.value.load(Relaxed);
        (self.check.load(Relaxed) ^ value == key && value != 0).then_some(value)
    }
}

#[derive(Default)]
#[repr(align(64))]
struct Bucket([Entry; WAYS]);

pub struct PairTable(Box<[Bucket]>);

impl PairTable {
    /// A table of at most `bytes`.
    pub fn new(bytes: usize) -> Self {
        let buckets = 1 << (bytes / size_of::<Bucket>()).max(1).ilog2();
        Self((0..buckets).map(|_| Bucket::default()).collect())
    }

    #[inline]
    fn bucket(&self, key: u64) -> &[Entry; WAYS] {
        &self.0[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (self.0.len() - 1)].0
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<u64> {
        self.bucket(key).iter().find_map(|entry| entry.get(key))
    }

    /// Stores a value other than 0, in place of another entry if need be.
    pub fn insert(&self, key: u64, value: u64) {
        let bucket = self.bucket(key);
        let same = bucket.iter().find(|entry| entry.get(key).is_some());
        let empty = || bucket.iter().find(|entry| entry.value.load(Relaxed) == 0);
        let entry = same
            .or_else(empty)
            .unwrap_or(&bucket[(key >> 7 ^ value) as usize % WAYS]);
        entry.check.store(key ^ value, Relaxed);
        entry.value.store(value, Relaxed);
    }

    pub fn remove(&self, key: u64) {
        for entry in self
            .bucket(key)
            .iter()
            .filter(|entry| entry.get(key).is_some())
        {
            entry.value.store(0, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PairTable;

    #[test]
    fn entries_are_replaced_and_removed() {
        let table = PairTable::new(4096);
        table.insert(7, 1);
        table.insert(7, 2);
        assert_eq!(
            (table.get(7), table.get(8), table.get(0)),
            (Some(2), None, None)
        );
        table.remove(7);
        assert_eq!(table.get(7), None);
    }

    #[test]
    fn racing_writers_never_give_a_key_the_value_of_another() {
        let table = PairTable::new(64);
        let value_of = |key: u64| key.wrapping_mul(0xd6e8_feb8_6659_fd93) | 1;
        std::thread::scope(|scope| {
            for thread in 0..3u64 {
                let table = &table;
                scope.spawn(move || {
                    for round in 0..100_000 {
                        let key = (round * 3 + thread) % 16 + 1;
                        table.insert(key, value_of(key));
                        assert!(
                            table
                                .get(17 - key)
                                .is_none_or(|value| value == value_of(17 - key))
                        );
                    }
                });
            }
        });
    }
}
