//! What the default report shows: the worst locks, each with its holders and its waiters.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hdrhistogram::Histogram;
use rustc_hash::FxHashMap;

use crate::activity::Activity;
use crate::tables::{
    Cause, CauseRef, Frame, Lock, Method, NameCount, SampleCounts, Stack, Tables, ThreadName,
};
use crate::tally::{Leaders, Tally};
use crate::wait::{Blame, Holder, Outcome, Part, Pause, Sink, Wait, WaitKind};

/// A sink that sums waits by lock. Locks of one class that are first waited for in one method
/// count as one, so that a thousand shopping carts make one finding.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// By [`LockInfo::family`](crate::LockInfo::family).
    families: FxHashMap<u32, Family>,
}

/// The waits for one lock, or for several of a kind.
#[derive(Clone, Debug)]
pub struct LockFinding {
    /// The first of the locks.
    pub lock: Lock,
    /// Such as `ReentrantLock in Cache.get`.
    pub name: String,
    /// How many locks it stands for.
    pub instances: u64,
    /// The sum of the waits.
    pub blocked_ns: u64,
    /// Their number.
    pub waits: u64,
    /// Those that never ended.
    pub open_waits: u64,
    /// Those in which a virtual thread kept its carrier.
    pub pinned_waits: u64,
    /// The median wait, to 1%.
    pub p50_ns: u64,
    /// The 99th percentile, to 1%.
    pub p99_ns: u64,
    /// The longest wait.
    pub max_ns: u64,
    /// The time whose blame comes from samples, not from releases.
    pub sampled_ns: u64,
    /// The samples of these locks.
    pub samples: SampleCounts,
    /// Where the time went, the largest share first.
    pub holders: Vec<HolderFinding>,
    /// The frames that waited, the largest share first.
    pub waiter_frames: Vec<(Frame, u64)>,
    /// The names of the threads that waited most, likewise. `None` stands for virtual ones without one.
    pub waiter_threads: Vec<(Option<ThreadName>, u64)>,
    /// How many names waited in all.
    pub waiter_names: u64,
    /// The ways in which they waited, likewise.
    pub kinds: Vec<(WaitKind, u64)>,
}

/// The time that goes to one method, or to no holder.
#[derive(Clone, Debug)]
pub struct HolderFinding {
    /// The method's heaviest stack, or the key that stands in for one.
    pub stack: Result<Stack, &'static str>,
    /// The waiting that it caused.
    pub blocked_ns: u64,
    /// The part for which the locking frame is a best guess.
    pub inferred_ns: u64,
    /// The part within collection pauses.
    pub gc_ns: u64,
    /// The part within other safepoints.
    pub safepoint_ns: u64,
    /// The name of the thread that caused most of it, and how much.
    pub thread: Option<(Option<ThreadName>, u64)>,
    /// The part for which samples show what it was doing.
    pub watched_ns: u64,
    /// What it was doing most, and for how much of `watched_ns`.
    pub activity: Option<(Activity, u64)>,
    /// What it was itself waiting for most, and for how much of `watched_ns`.
    pub cause: Option<(Cause, u64)>,
}

#[derive(Clone, Debug)]
struct Family {
    locks: BTreeSet<Lock>,
    lengths: Histogram<u64>,
    blocked_ns: u64,
    max_ns: u64,
    open_waits: u64,
    pinned_waits: u64,
    /// By the locking frame's method, or by the sort of blame that has none.
    holders: FxHashMap<(u8, Option<Method>), HolderTotals>,
    waiter_frames: Tally<Frame>,
    waiter_threads: Leaders<Option<ThreadName>>,
    waiter_names: NameCount,
    kinds: Tally<WaitKind>,
}

#[derive(Clone, Debug)]
struct HolderTotals {
    stack: Result<Stack, &'static str>,
    blocked_ns: u64,
    inferred_ns: u64,
    gc_ns: u64,
    safepoint_ns: u64,
    stacks: Tally<Stack>,
    threads: Leaders<Option<ThreadName>>,
    /// By locking stack and whole stack.
    doing: Tally<(Stack, Stack)>,
    causes: Tally<CauseRef>,
}

impl Overview {
    /// The findings so far, the largest first.
    pub fn locks(&self, tables: &Tables) -> Vec<LockFinding> {
        let mut findings: Vec<LockFinding> = self
            .families
            .values()
            .map(|family| family.finding(tables))
            .collect();
        findings.sort_by_key(|finding| (Reverse(finding.blocked_ns), finding.lock));
        findings
    }
}

impl Sink for Overview {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let family = tables.lock(wait.waiter.lock).family.unwrap_or_default();
        self.families
            .entry(family)
            .or_insert_with(Family::new)
            .add(wait, tables);
    }
}

impl Family {
    fn new() -> Self {
        Self {
            locks: BTreeSet::new(),
            lengths: Histogram::new(2).expect("two digits are within the histogram's range"),
            blocked_ns: 0,
            max_ns: 0,
            open_waits: 0,
            pinned_waits: 0,
            holders: FxHashMap::default(),
            waiter_frames: Tally::default(),
            waiter_threads: Leaders::default(),
            waiter_names: NameCount::default(),
            kinds: Tally::default(),
        }
    }

    fn add(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let (waiter, ns) = (&wait.waiter, wait.blocked_ns);
        if self.lengths.record(ns).is_err() {
            self.lengths.saturating_record(ns);
        }
        self.locks.insert(waiter.lock);
        self.blocked_ns += ns;
        self.max_ns = self.max_ns.max(ns);
        self.open_waits += u64::from(wait.outcome == Outcome::Open);
        self.pinned_waits += u64::from(waiter.pinned);
        if self.waiter_threads.add(waiter.thread.name, ns) {
            self.waiter_names.add(waiter.thread.name);
        }
        self.kinds.add(waiter.kind, ns);
        if let Some(stack) = waiter.stack {
            self.waiter_frames.add(tables.top(stack), ns);
        }
        for part in wait.parts {
            let key = match part.blame {
                Blame::Holder(holder) => (0, holder.stack.map(|stack| tables.top(stack).method)),
                Blame::HandOff => (1, None),
                Blame::Unknown => (2, None),
                Blame::Nobody => (3, None),
                Blame::Cpu => (4, None),
            };
            self.holders
                .entry(key)
                .or_insert_with(|| HolderTotals::new(&part.blame))
                .add(part);
        }
    }

    fn finding(&self, tables: &Tables) -> LockFinding {
        let mut holders: Vec<HolderFinding> = self
            .holders
            .values()
            .map(|totals| totals.finding(tables))
            .collect();
        holders.sort_by_key(|holder| Reverse(holder.blocked_ns));
        let taken_in = self.waiter_frames.regroup(|frame| Some(frame.method)).top();
        let samples = self.locks.iter().map(|&lock| tables.lock(lock).samples);
        let quantile = |quantile| self.lengths.value_at_quantile(quantile).min(self.max_ns);
        let lock = *self.locks.first().expect("a family begins with a wait");
        LockFinding {
            lock,
            name: tables.lock_name_in(lock, taken_in.map(|(method, _)| method)),
            instances: self.locks.len() as u64,
            blocked_ns: self.blocked_ns,
            waits: self.lengths.len(),
            open_waits: self.open_waits,
            pinned_waits: self.pinned_waits,
            p50_ns: quantile(0.5),
            p99_ns: quantile(0.99),
            max_ns: self.max_ns,
            sampled_ns: self
                .locks
                .iter()
                .map(|&lock| tables.lock(lock).sampled_ns)
                .sum(),
            samples: SampleCounts {
                owners: samples.clone().map(|samples| samples.owners).sum(),
                stacks: samples.map(|samples| samples.stacks).sum(),
            },
            holders,
            waiter_frames: self.waiter_frames.ranked(),
            waiter_threads: self.waiter_threads.tally().ranked(),
            waiter_names: self.waiter_names.get(),
            kinds: self.kinds.ranked(),
        }
    }
}

impl HolderTotals {
    fn new(blame: &Blame) -> Self {
        Self {
            stack: blame.stack(),
            blocked_ns: 0,
            inferred_ns: 0,
            gc_ns: 0,
            safepoint_ns: 0,
            stacks: Tally::default(),
            threads: Leaders::default(),
            doing: Tally::default(),
            causes: Tally::default(),
        }
    }

    #[inline]
    fn add(&mut self, part: &Part) {
        self.blocked_ns += part.ns;
        match part.pause {
            Some(Pause::Gc) => self.gc_ns += part.ns,
            Some(Pause::Safepoint) => self.safepoint_ns += part.ns,
            None => {}
        }
        let Blame::Holder(Holder {
            thread,
            stack,
            inferred,
            doing,
            cause,
        }) = part.blame
        else {
            return;
        };
        self.threads.add(thread.name, part.ns);
        if let Some(stack) = stack {
            self.stacks.add(stack, part.ns);
        }
        if inferred {
            self.inferred_ns += part.ns;
        }
        if let Some(stacks) = stack.zip(doing) {
            self.doing.add(stacks, part.ns);
        }
        if let Some(cause) = cause {
            self.causes.add(cause, part.ns);
        }
    }

    fn finding(&self, tables: &Tables) -> HolderFinding {
        let activities = self
            .doing
            .regroup(|(locking, full)| Activity::of(locking, full, tables));
        // The same call may be reached in several ways; name the commonest.
        let activity = activities
            .regroup(|activity| Some(activity.method))
            .top()
            .and_then(|(method, ns)| {
                let (activity, _) = activities
                    .regroup(|activity| (activity.method == method).then_some(activity))
                    .top()?;
                Some((activity, ns))
            });
        let causes = self.causes.regroup(|cause| Some(tables.cause(cause)));
        let cause = causes
            .regroup(|cause| Some(cause.lock))
            .top()
            .and_then(|(lock, ns)| {
                let of_lock = causes
                    .ranked()
                    .into_iter()
                    .map(|(cause, _)| cause)
                    .filter(|cause| cause.lock == lock);
                Some((of_lock.min_by_key(|cause| cause.stack.is_none())?, ns))
            });
        HolderFinding {
            stack: (self.stacks.top()).map_or(self.stack, |(stack, _)| Ok(stack)),
            blocked_ns: self.blocked_ns,
            inferred_ns: self.inferred_ns,
            gc_ns: self.gc_ns,
            safepoint_ns: self.safepoint_ns,
            thread: self.threads.tally().top(),
            watched_ns: self.doing.total(),
            activity,
            cause,
        }
    }
}
