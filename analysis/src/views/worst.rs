//! The longest single waits.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evtrace_format::Header;

use crate::tables::{Stack, Tables};
use crate::tally::{Tally, vote};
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
        let mut doing: BTreeMap<_, (Option<Stack>, u64)> = BTreeMap::new();
        for part in wait.parts {
            if let Some((holder, stack)) = part
                .blame
                .holder()
                .and_then(|holder| Some((holder, holder.doing?)))
            {
                let (leader, lead_ns) = doing.entry((holder.thread, holder.stack)).or_default();
                vote(leader, lead_ns, stack, part.ns);
            }
        }
        let mut shares = Tally::default();
        for part in wait.parts {
            let blame = match part.blame {
                Blame::Holder(holder) => Blame::Holder(Holder {
                    doing: doing
                        .get(&(holder.thread, holder.stack))
                        .and_then(|&(doing, _)| doing),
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
