//! What all recordings have added up to. Every sum only grows, and no handle of theirs is kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use evtrace_analysis::{Tables, WaitKind};
use evtrace_format::Labels;

use super::batch::{Batch, Lengths, LockNames};
use super::capped::{Amount, Capped};
use super::profile::Stacks;
use crate::share::export::portable_labels;

/// Each set of labels takes a few dozen series besides those of blocked time.
const MOST_SOURCES: usize = 256;
/// The value of each label that a cap has cost.
pub(super) const OTHER: &str = "other";

/// The recordings that have the same labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source(u64);

/// What recording has cost, and missed.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// Events that the agent dropped.
    pub lost_events: u64,
    /// Processor time of the agent's threads.
    pub background_ns: u64,
    /// Time in its probes.
    pub probes_ns: u64,
    /// Recordings that are damaged, or stopped at `maxsize` or a fault.
    pub damaged: u64,
}

/// How things stand in a recording that is under way.
#[derive(Clone, Copy, Default)]
pub struct Status {
    /// Cycles of waits.
    pub deadlocks: u64,
    /// Things that threads are stuck on, other than those.
    pub stuck: u64,
    /// Whether it can miss waits.
    pub is_incomplete: bool,
}

#[derive(Default)]
pub(super) struct Account {
    pub labels: Arc<Labels>,
    pub lengths: BTreeMap<WaitKind, Lengths>,
    /// The blocked time that has no series of its own.
    pub other_ns: u64,
    pub costs: Costs,
    pub statuses: Vec<Status>,
}

/// Who waited for what.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub source: Source,
    pub kind: WaitKind,
    pub lock: Arc<LockNames>,
}

/// The totals of all recordings.
pub struct Totals {
    pub(super) accounts: BTreeMap<Source, Account>,
    sources_made: u64,
    /// By subject and cause.
    pub(super) blocked: Capped<(Subject, Arc<str>), ()>,
    pub(super) holders: Stacks,
    pub(super) waiters: Stacks,
    /// Files that may be traces, and cannot be read.
    pub unreadable_files: usize,
}

impl Totals {
    /// Empty totals with room for `most_series` of blocked time.
    pub fn new(most_series: usize) -> Self {
        Self {
            accounts: BTreeMap::new(),
            sources_made: 0,
            blocked: Capped::new(most_series),
            holders: Stacks::default(),
            waiters: Stacks::default(),
            unreadable_files: 0,
        }
    }

    /// Where a recording with `labels` counts.
    pub fn source(&mut self, labels: &Labels) -> Source {
        let find = |labels: &Labels| {
            let mut accounts = self.accounts.iter();
            accounts.find_map(|(&source, account)| (*account.labels == *labels).then_some(source))
        };
        let mut labels = portable_labels(labels);
        if self.accounts.len() >= MOST_SOURCES && find(&labels).is_none() {
            labels = ["host", "service"]
                .map(|name| (name.into(), OTHER.into()))
                .into();
        }
        find(&labels).unwrap_or_else(|| {
            self.sources_made += 1;
            let source = Source(self.sources_made);
            self.accounts.entry(source).or_default().labels = Arc::new(labels);
            source
        })
    }

    /// Moves the waits of `batch` here.
    pub fn add(&mut self, source: Source, batch: &mut Batch, tables: &Tables) {
        let (sums, names) = (std::mem::take(&mut batch.sums), &mut batch.names);
        let account = self.accounts.entry(source).or_default();
        for (kind, new) in sums.lengths {
            let lengths = account.lengths.entry(kind).or_default();
            lengths.ns = lengths.ns.saturating_add(new.ns);
            for (sum, count) in lengths.counts.iter_mut().zip(new.counts) {
                *sum += count;
            }
        }

        let (mut blocked, mut holders, mut waiters) = (Vec::new(), Vec::new(), Vec::new());
        for (((lock, kind, site), _), (amount, blame)) in sums.holders {
            let lock = names.lock(lock, tables);
            let subject = Subject { source, kind, lock };
            blocked.push(((subject.clone(), names.cause(&blame, tables)), amount, ()));
            holders.push(((subject, names.digest(site, tables)), amount, site));
        }
        for ((lock, kind, site), amount) in sums.waiters {
            let lock = names.lock(lock, tables);
            let subject = Subject { source, kind, lock };
            waiters.push(((subject, names.digest(site, tables)), amount, site));
        }
        let spill = |(subject, _): &(Subject, Arc<str>), amount: Amount| {
            let account = self.accounts.entry(subject.source).or_default();
            account.other_ns = account.other_ns.saturating_add(amount.ns);
        };
        self.blocked.add(blocked, |()| (), spill);
        self.holders.add(holders, tables);
        self.waiters.add(waiters, tables);
    }

    /// Adds to what a source's recordings have cost.
    pub fn add_costs(&mut self, source: Source, new: Costs) {
        let costs = &mut self.accounts.entry(source).or_default().costs;
        costs.lost_events = costs.lost_events.saturating_add(new.lost_events);
        costs.background_ns = costs.background_ns.saturating_add(new.background_ns);
        costs.probes_ns = costs.probes_ns.saturating_add(new.probes_ns);
        costs.damaged += new.damaged;
    }

    /// Takes the source of every recording, with its status if it is under way. Other sources are
    /// forgotten, with all their sums.
    pub fn set_recordings(&mut self, recordings: impl Iterator<Item = (Source, Option<Status>)>) {
        let mut statuses: BTreeMap<Source, Vec<Status>> = BTreeMap::new();
        for (source, status) in recordings {
            statuses.entry(source).or_default().extend(status);
        }
        let before = self.accounts.len();
        self.accounts.retain(|source, account| {
            let kept = statuses.remove(source);
            kept.map(|statuses| account.statuses = statuses).is_some()
        });
        if self.accounts.len() < before {
            let is_kept = |source: Source| self.accounts.contains_key(&source);
            (self.blocked.entries).retain(|(subject, _), _| is_kept(subject.source));
            self.holders.retain(is_kept);
            self.waiters.retain(is_kept);
        }
    }
}
