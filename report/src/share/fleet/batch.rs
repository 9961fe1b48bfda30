//! One recording's waits since they were last added to the totals.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use evtrace_analysis::{Blame, Lock, OpenWait, Sink, Stack, Tables, Wait, WaitKind, Waiter};
use rustc_hash::{FxHashMap, FxHashSet};

use super::capped::Amount;
use super::ongoing::Ongoing;
use crate::share::export::{cause, largest_part};

/// The upper ends of the histogram's buckets. One for each decade keeps the series few.
pub(super) const BUCKETS_NS: [u64; 8] = {
    let (mut bounds, mut index) = ([0; 8], 0);
    while index < bounds.len() {
        bounds[index] = 10_000 * 10_u64.pow(index as u32);
        index += 1;
    }
    bounds
};

/// A stack, or the key that stands in for it.
pub(super) type Site = Result<Stack, &'static str>;
type Key = (Lock, WaitKind, Site);

/// The lengths of waits.
#[derive(Clone, Default)]
pub(super) struct Lengths {
    /// For each bucket alone, and last for the waits beyond them.
    pub counts: [u64; BUCKETS_NS.len() + 1],
    pub ns: u64,
}

/// What a lock goes by. Unlike its handle, this holds for other recordings too.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct LockNames {
    pub name: String,
    pub class: String,
}

/// Blocked time by handles, which is all that is done for a single wait.
#[derive(Default)]
pub(super) struct Sums {
    /// Also by what the holder was doing, with one such blame.
    pub holders: FxHashMap<(Key, Option<Stack>), (Amount, Blame)>,
    pub waiters: FxHashMap<Key, Amount>,
    pub lengths: BTreeMap<WaitKind, Lengths>,
}

/// What handles have been found to stand for.
#[derive(Default)]
pub(super) struct Names {
    locks: FxHashMap<Lock, Arc<LockNames>>,
    distinct_locks: FxHashSet<Arc<LockNames>>,
    digests: FxHashMap<Site, u64>,
    causes: FxHashMap<(Site, Option<Stack>), Arc<str>>,
}

/// The sink for one analysis of a recording. [`Totals::add`](super::Totals::add) empties it.
pub struct Batch {
    from: u64,
    /// The threads whose waits at `from` have been counted as waits already.
    waiting: FxHashSet<u64>,
    ongoing: Ongoing,
    pub(super) sums: Sums,
    pub(super) names: Names,
}

impl Batch {
    /// For an analysis whose range begins at `from`, since the time before has been dealt with.
    /// `waiting` are the threads whose waits were cut there.
    pub fn new(from: u64, waiting: &[u64]) -> Self {
        Self {
            from,
            waiting: waiting.iter().copied().collect(),
            ongoing: Ongoing::default(),
            sums: Sums::default(),
            names: Names::default(),
        }
    }

    /// Counts the time so far of the long waits among those that are `open` now.
    pub fn watch(&mut self, open: &[OpenWait], now: u64, tables: &Tables) {
        let sums = &mut self.sums;
        (self.ongoing).watch(open, (self.from, now), tables, |waiter, blame, ns| {
            sums.add_holder(waiter, blame, Amount { waits: 0, ns });
            sums.add_waiter(waiter, Amount { waits: 0, ns });
        });
    }
}

impl Sink for Batch {
    fn takes_sums(&self) -> bool {
        true
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let goes_on = wait.start == self.from && self.waiting.contains(&wait.waiter.thread.id);
        let waits = u64::from(!goes_on);
        let lengths = self.sums.lengths.entry(wait.waiter.kind).or_default();
        lengths.counts[BUCKETS_NS.partition_point(|&most| most < wait.blocked_ns)] += waits;
        lengths.ns = lengths.ns.saturating_add(wait.blocked_ns);

        let rest = self.ongoing.rest(wait, tables);
        let largest = largest_part(wait);
        let mut whole = Amount::default();
        for (index, part) in rest.as_deref().unwrap_or(wait.parts).iter().enumerate() {
            let amount = Amount {
                waits: if Some(index) == largest { waits } else { 0 },
                ns: part.ns,
            };
            self.sums.add_holder(&wait.waiter, part.blame, amount);
            whole += amount;
        }
        self.sums.add_waiter(&wait.waiter, whole);
    }
}

impl Sums {
    #[inline]
    fn add_holder(&mut self, waiter: &Waiter, blame: Blame, amount: Amount) {
        let doing = blame.holder().and_then(|holder| holder.doing);
        let key = ((waiter.lock, waiter.kind, blame.stack()), doing);
        self.holders
            .entry(key)
            .or_insert((Amount::default(), blame))
            .0 += amount;
    }

    #[inline]
    fn add_waiter(&mut self, waiter: &Waiter, amount: Amount) {
        let site = waiter.stack.ok_or(Blame::NO_STACK);
        *(self.waiters.entry((waiter.lock, waiter.kind, site))).or_default() += amount;
    }
}

impl Names {
    /// The names that `lock` had when they were first asked for. Its name follows the method in
    /// which threads wait most, and a series must not change with that.
    pub fn lock(&mut self, lock: Lock, tables: &Tables) -> Arc<LockNames> {
        let names = self.locks.entry(lock).or_insert_with(|| {
            let names = LockNames {
                name: tables.lock_name(lock),
                class: tables.lock_class(lock),
            };
            shared(&mut self.distinct_locks, names)
        });
        Arc::clone(names)
    }

    pub fn cause(&mut self, blame: &Blame, tables: &Tables) -> Arc<str> {
        let key = (
            blame.stack(),
            blame.holder().and_then(|holder| holder.doing),
        );
        Arc::clone(
            self.causes
                .entry(key)
                .or_insert_with(|| cause(blame, tables).into()),
        )
    }

    /// A number that equal stacks of all recordings share.
    pub fn digest(&mut self, site: Site, tables: &Tables) -> u64 {
        *self.digests.entry(site).or_insert_with(|| {
            let mut hasher = DefaultHasher::new();
            site.err().hash(&mut hasher);
            for prefix in site.into_iter().flat_map(|stack| tables.prefixes(stack)) {
                (tables.top_method(prefix), tables.top(prefix).line).hash(&mut hasher);
            }
            hasher.finish()
        })
    }
}

/// The one copy of `value`.
pub(super) fn shared<T: Eq + Hash>(known: &mut FxHashSet<Arc<T>>, value: T) -> Arc<T> {
    if let Some(copy) = known.get(&value) {
        return Arc::clone(copy);
    }
    let copy = Arc::new(value);
    known.insert(Arc::clone(&copy));
    copy
}
