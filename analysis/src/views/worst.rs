//! The longest single waits.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evtrace_format::Header;

use super::tally::Tally;
use crate::tables::Tables;
use crate::wait::{Blame, Holder, Outcome, Sink, Wait, Waiter};

/// A sink that keeps the longest waits.
#[derive(Clone, Debug)]
pub struct Worst {
    limit: usize,
    /// By length, and then in the order in which they came.
    kept: BTreeMap<(Reverse<u64>, u64), WorstWait>,
    waits_seen: u64,
    recordings_seen: usize,
}

/// One long wait.
#[derive(Clone, Debug)]
pub struct WorstWait {
    /// Its place in [`Summary::recordings`](crate::Summary::recordings).
    pub recording: usize,
    /// Who waited for what.
    pub waiter: Waiter,
    /// When it began.
    pub start: u64,
    /// How long it was.
    pub blocked_ns: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// Where its time went, by thread and stack, the largest share first.
    pub shares: Vec<(Blame, u64)>,
    /// The part of it within collection pauses and other safepoints.
    pub paused_ns: u64,
}

impl Worst {
    /// Keeps the `limit` longest.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            kept: BTreeMap::new(),
            waits_seen: 0,
            recordings_seen: 0,
        }
    }

    /// The waits, the longest first.
    pub fn waits(&self) -> impl Iterator<Item = &WorstWait> {
        self.kept.values()
    }
}

impl Sink for Worst {
    fn recording(&mut self, _: &Header) {
        self.recordings_seen += 1;
    }

    fn wait(&mut self, wait: &Wait<'_>, _: &Tables) {
        if self.kept.len() >= self.limit {
            match self.kept.last_entry() {
                Some(shortest) if shortest.get().blocked_ns < wait.blocked_ns => shortest.remove(),
                _ => return,
            };
        }
        let mut shares = Tally::default();
        for part in wait.parts {
            let blame = match part.blame {
                Blame::Holder(holder) => Blame::Holder(Holder {
                    doing: None,
                    cause: None,
                    ..holder
                }),
                other => other,
            };
            shares.add(blame, part.ns);
        }
        let worst = WorstWait {
            recording: self.recordings_seen.saturating_sub(1),
            waiter: wait.waiter,
            start: wait.start,
            blocked_ns: wait.blocked_ns,
            outcome: wait.outcome,
            shares: shares.ranked(),
            paused_ns: wait
                .parts
                .iter()
                .filter(|part| part.pause.is_some())
                .map(|part| part.ns)
                .sum(),
        };
        self.waits_seen += 1;
        self.kept
            .insert((Reverse(wait.blocked_ns), self.waits_seen), worst);
    }
}
