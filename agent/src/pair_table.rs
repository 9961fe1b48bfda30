//! A fixed table from keys to values that any thread may use anywhere: it takes no lock and never
//! allocates. It may forget an entry, but never returns a wrong one.

#[cfg(test)]
use loom::sync::atomic::{AtomicU64, Ordering::Relaxed};
#[cfg(not(test))]
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const WAYS: usize = 4;

/// The key is stored xored with a hash of the value, so halves of different writes match no key.
#[derive(Default)]
struct Entry {
    check: AtomicU64,
    value: AtomicU64,
}

/// Keys and values are often neighbours, whose differences would otherwise cancel.
#[inline]
fn scramble(value: u64) -> u64 {
    value.wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32)
}

impl Entry {
    #[inline]
    fn get(&self, key: u64) -> Option<u64> {
        let value = self.value.load(Relaxed);
        (self.check.load(Relaxed) ^ scramble(value) == key && value != 0).then_some(value)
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
        entry.check.store(key ^ scramble(value), Relaxed);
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
    use loom::sync::Arc;

    use super::PairTable;

    #[test]
    fn entries_are_replaced_and_removed() {
        loom::model(|| {
            let table = PairTable::new(64);
            table.insert(7, 1);
            table.insert(7, 2);
            assert_eq!(
                (table.get(7), table.get(8), table.get(0)),
                (Some(2), None, None)
            );
            table.remove(7);
            assert_eq!(table.get(7), None);
        });
    }

    #[test]
    fn writers_that_race_for_one_entry_give_no_key_a_wrong_value_in_any_interleaving() {
        loom::model(|| {
            let table = Arc::new(PairTable::new(64));
            let theirs = table.clone();
            let thread = loom::thread::spawn(move || theirs.insert(1, 6));
            table.insert(2, 4);
            thread.join().unwrap();
            // Without the hash, one write's key with the other's value would read as key 3 or 0.
            assert!(matches!(
                [0, 1, 2, 3].map(|key| table.get(key)),
                [None, None | Some(6), None | Some(4), None]
            ));
        });
    }
}
