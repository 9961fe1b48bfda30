//! The totals of an analysis.

use std::collections::BTreeMap;

use evtrace_format::{EndReason, Header, Shortfall};

use crate::disturbances::Slowdowns;
use crate::filter::{Filter, Undecided};
use crate::findings::Finding;
use crate::tables::Tables;
use crate::wait::{Blame, Deadlock, Evidence, Outcome, Part, Pause, Wait};

/// A finished analysis. The details went to the [`Sink`](crate::Sink).
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// What the handles stand for.
    pub tables: Tables,
    /// The totals.
    pub summary: Summary,
}

impl Analysis {
    /// What held threads up, worst first. A healthy program has none.
    pub fn findings(&self) -> &[Finding] {
        &self.summary.findings
    }
}

/// What holds for all waits together, after filtering.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whether the waits are idle waiting and not contention.
    pub idle: bool,
    /// Which waits were looked at.
    pub filter: Filter,
    /// The wall time that the recordings cover. Time that several share counts once.
    pub duration_ns: u64,
    /// The number of waits.
    pub waits: u64,
    /// Those that were open at the end.
    pub open_waits: u64,
    /// Those in which a virtual thread kept its carrier.
    pub pinned_waits: u64,
    /// The sum of all waits.
    pub blocked_ns: u64,
    /// An estimate of the time that threads spun for monitors, which is part of no wait.
    pub spinning_ns: u64,
    /// The part in which the lock was free.
    pub handoff_ns: u64,
    /// The part in which the process was stopped, throttled or starved.
    pub cpu_ns: u64,
    /// For how long it was each of those.
    pub slowdowns: Slowdowns,
    /// The part that the trace does not explain.
    pub unknown_ns: u64,
    /// The part whose holder is known by thread only.
    pub stackless_ns: u64,
    /// The time that was dealt out to the samples of hot locks.
    pub statistical_ns: u64,
    /// The part within collection pauses.
    pub gc_ns: u64,
    /// The part within other safepoints.
    pub safepoint_ns: u64,
    /// Events that the agent dropped.
    pub lost_events: u64,
    /// Those of them that told of the JVM itself, and not of waits.
    pub lost_vm_events: u64,
    /// The time that `--include` could not judge.
    pub undecided: Undecided,
    /// See [`Analysis::findings`]. They are made when the last recording has ended.
    pub findings: Vec<Finding>,
    /// The cycles that stood at the end.
    pub deadlocks: Vec<Deadlock>,
    /// Safepoints by the name of their VM operation.
    pub safepoints: BTreeMap<String, Pauses>,
    /// Collection pauses.
    pub gc: Pauses,
    /// The recordings, in the order in which they were read.
    pub recordings: Vec<RecordingSummary>,
}

/// A number of pauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pauses {
    /// How many.
    pub count: u64,
    /// Their sum.
    pub total_ns: u64,
    /// The longest.
    pub max_ns: u64,
}

/// What is known of one recording.
#[derive(Clone, Debug, Default)]
pub struct RecordingSummary {
    /// The header of its first file, in which a mechanism that failed later is off too.
    pub header: Header,
    /// Where the analysed range begins, on the recording's clock.
    pub start: u64,
    /// Where it ends.
    pub end: u64,
    /// Why the recording ended, if it has a proper end.
    pub end_reason: Option<EndReason>,
    /// What it lacks of the analysed range.
    pub shortfalls: Vec<Shortfall>,
    /// What the reader had to say about damage. One sentence each.
    pub warnings: Vec<String>,
    /// What the agent had to say. One sentence each.
    pub notices: Vec<String>,
    /// What the agent cost, by its own last account.
    pub cost: Option<AgentCost>,
}

/// The agent's account of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AgentCost {
    /// Processor time of its own threads.
    pub background_ns: u64,
    /// Estimated time in probes on application threads.
    pub probes_ns: u64,
    /// Stacks found in its cache.
    pub stack_hits: u64,
    /// Stacks that it had to decode.
    pub stack_misses: u64,
}

impl Summary {
    /// What the agents of all recordings cost together, if any of them says.
    pub fn agent_cost(&self) -> Option<AgentCost> {
        self.recordings
            .iter()
            .filter_map(|recording| recording.cost)
            .reduce(|a, b| AgentCost {
                background_ns: a.background_ns.saturating_add(b.background_ns),
                probes_ns: a.probes_ns.saturating_add(b.probes_ns),
                stack_hits: a.stack_hits.saturating_add(b.stack_hits),
                stack_misses: a.stack_misses.saturating_add(b.stack_misses),
            })
    }

    #[inline]
    pub(crate) fn add_wait(&mut self, wait: &Wait<'_>) {
        self.waits += 1;
        self.open_waits += u64::from(wait.outcome == Outcome::Open);
        self.pinned_waits += u64::from(wait.waiter.pinned);
        self.blocked_ns += wait.blocked_ns;
        wait.parts.iter().for_each(|part| self.add_part(part));
    }

    #[inline]
    fn add_part(&mut self, part: &Part) {
        match part.blame {
            Blame::HandOff => self.handoff_ns += part.ns,
            Blame::Cpu => self.cpu_ns += part.ns,
            Blame::Unknown => self.unknown_ns += part.ns,
            Blame::Holder(holder) if holder.stack.is_none() => self.stackless_ns += part.ns,
            Blame::Holder(_) | Blame::Nobody => {}
        }
        if part.evidence == Evidence::Statistical {
            self.statistical_ns += part.ns;
        }
        match part.pause {
            Some(Pause::Gc) => self.gc_ns += part.ns,
            Some(Pause::Safepoint) => self.safepoint_ns += part.ns,
            None => {}
        }
    }

    pub(crate) fn add_recording(&mut self, recording: RecordingSummary) {
        self.recordings.push(recording);
        let mut ranges: Vec<(u64, u64)> = self
            .recordings
            .iter()
            .map(|recording| {
                (
                    recording.unix_ns(recording.start),
                    recording.end - recording.start,
                )
            })
            .collect();
        ranges.sort_unstable();
        let mut covered_to = 0;
        self.duration_ns = 0;
        for (start, length) in ranges {
            let end = start.saturating_add(length);
            self.duration_ns += end.saturating_sub(start.max(covered_to));
            covered_to = covered_to.max(end);
        }
    }
}

impl RecordingSummary {
    /// A time of this recording in nanoseconds since 1970.
    pub fn unix_ns(&self, time: u64) -> u64 {
        self.header
            .start_unix_ns
            .saturating_add(time.saturating_sub(self.header.start_ns))
    }
}

impl Pauses {
    pub(crate) fn add(&mut self, ns: u64) {
        self.count += 1;
        self.total_ns += ns;
        self.max_ns = self.max_ns.max(ns);
    }
}
