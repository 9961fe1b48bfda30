//! Analyses one recording as it grows, in memory that does not.
//!
//! An analysis remembers every lock, thread name and stack that it has met. When those take too much
//! room it is ended, and a new one takes over at that moment, with the waits that are open then.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use evtrace_analysis::{Analyzer, Filter, FindingKind, Moment, Standing, Summary};
use evtrace_format::{
    EndReason, Event, EventKind, Header, Nanos, Next, Outcome, Problem, Recording, Shortfall,
    ThreadId, WaitFlags,
};
use evtrace_report::share::fleet::{Batch, Costs, Source, Status, Totals};
use rustc_hash::FxHashMap;

use super::locked;
use crate::output::warn;

/// A step takes at most this many events, or a few milliseconds, before the others have their turn.
const STEP_EVENTS: usize = 1 << 16;
/// A service whose locks and threads last never gets here.
const MOST_TABLE_BYTES: usize = 8 << 20;
/// While events come, they set the analysis's batches as they do for `report`. After this long
/// without one, it is told that time has passed.
const QUIET_NS: u64 = 300_000_000;

/// How far a recording has been counted. It outlasts the recording's followers.
#[derive(Default)]
pub struct Counted {
    /// The time before this is not to be counted by a new analysis.
    pub until_ns: u64,
    /// The threads that were waiting then.
    waiting: Vec<u64>,
    /// The time that reading has reached.
    pub read_ns: u64,
    /// The agent's last account of itself.
    cost: (Nanos, Nanos),
    is_damaged: bool,
}

impl Counted {
    pub fn until(until_ns: u64) -> Self {
        Self {
            until_ns,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Behind,
    UpToDate,
    /// Unless it `is_final`, the trace may yet go on.
    Ended {
        is_final: bool,
    },
}

pub struct Follower {
    recording: Recording,
    analyzer: Analyzer<Batch>,
    /// The size of its tables at which the analysis is renewed.
    most_bytes: usize,
    /// The event that began each open wait.
    beginnings: FxHashMap<ThreadId, Event>,
    /// Since the last step.
    costs: Costs,
    /// How far it had read when it first found no more.
    caught_up_ns: Option<u64>,
    status: Option<Status>,
    warnings_said: usize,
}

/// An analysis of the time that has not been counted.
fn analyzer(header: &Header, counted: &Counted) -> Analyzer<Batch> {
    let offset = counted.until_ns.checked_sub(header.start_ns);
    let filter = Filter {
        from: offset.map(|offset| Moment::Offset(Duration::from_nanos(offset))),
        ..Filter::default()
    };
    let batch = Batch::new(counted.until_ns, &counted.waiting);
    let mut analyzer = Analyzer::new(filter, batch);
    analyzer.begin(header);
    analyzer
}

impl Follower {
    pub fn new(recording: Recording, counted: &Counted) -> Self {
        Self {
            analyzer: analyzer(recording.header(), counted),
            recording,
            most_bytes: MOST_TABLE_BYTES,
            beginnings: FxHashMap::default(),
            costs: Costs::default(),
            caught_up_ns: None,
            status: None,
            warnings_said: 0,
        }
    }

    pub fn name(&self) -> &Path {
        &self.recording.paths()[0]
    }

    /// How things stand, once the trace has been seen to grow.
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    /// Adds what is new to `totals`. If the recording `has_ended` and nothing is new, it is closed.
    pub fn step(
        &mut self,
        counted: &mut Counted,
        has_ended: bool,
        source: Source,
        totals: &Mutex<Totals>,
    ) -> Progress {
        let before = self.recording.watermark();
        let mut next = self.read(counted);
        if next == Next::Pending && has_ended && self.recording.watermark() == before {
            self.recording.stop_following();
            next = self.read(counted);
        }
        let outcome = self.recording.outcome();
        self.note_problems(&outcome, counted);
        let progress = match next {
            Next::Event(_) => Progress::Behind,
            Next::Pending => Progress::UpToDate,
            Next::End => Progress::Ended {
                is_final: outcome.reason.is_some_and(|why| why != EndReason::Rolled),
            },
        };
        match progress {
            Progress::Behind => counted.read_ns = counted.read_ns.max(self.analyzer.now()),
            Progress::UpToDate => {
                counted.read_ns = counted.read_ns.max(self.recording.watermark().0);
                self.look_around();
            }
            Progress::Ended { .. } => self.end(&outcome, counted),
        }
        self.hand_over(source, totals);
        let is_under_way = !matches!(progress, Progress::Ended { .. });
        if is_under_way && self.analyzer.tables().bytes() > self.most_bytes {
            let end = Nanos(self.analyzer.now());
            self.end(&Outcome { end, ..outcome }, counted);
            self.hand_over(source, totals);
            self.renew(counted);
        }
        progress
    }

    /// Counts the recording as damaged, after a panic in a step.
    pub fn give_up(&mut self, counted: &mut Counted, source: Source, totals: &Mutex<Totals>) {
        self.costs.damaged += u64::from(!std::mem::replace(&mut counted.is_damaged, true));
        locked(totals).add_costs(source, self.costs);
    }

    /// Returns the last answer of the recording.
    fn read(&mut self, counted: &mut Counted) -> Next {
        let mut next = Next::Pending;
        for _ in 0..STEP_EVENTS {
            next = self.recording.poll_event();
            let Next::Event(event) = &next else { break };
            self.note(event, counted);
            self.analyzer.feed(event, self.recording.definitions());
        }
        next
    }

    #[inline]
    fn note(&mut self, event: &Event, counted: &mut Counted) {
        use EventKind::*;
        let is_new = event.time.0 > counted.until_ns;
        if let (Lost { count, .. } | VmEventsLost { count }, true) = (event.kind, is_new) {
            self.costs.lost_events = self.costs.lost_events.saturating_add(count);
        }
        match (event.kind, event.thread) {
            (
                ParkBegin { flags, .. } | MonitorEnter { flags, .. } | MonitorWait { flags, .. },
                Some(thread),
            ) => {
                // Each file restates the open waits, as if they had only begun with it.
                let known = self.beginnings.entry(thread).or_insert(*event);
                if !flags.has(WaitFlags::ONGOING) {
                    *known = *event;
                }
            }
            (
                ParkEnd { .. }
                | MonitorEntered { .. }
                | MonitorWaited { .. }
                | ThreadExit
                | Lost { .. },
                Some(thread),
            ) => drop(self.beginnings.remove(&thread)),
            (Lost { .. }, None) => self.beginnings.clear(),
            (
                AgentCost {
                    background, probes, ..
                },
                _,
            ) => {
                let before = counted.cost;
                counted.cost = (background.max(before.0), probes.max(before.1));
                if is_new {
                    self.costs.background_ns += counted.cost.0.0 - before.0.0;
                    self.costs.probes_ns += counted.cost.1.0 - before.1.0;
                }
            }
            _ => {}
        }
    }

    /// Looks at what is open, now that all that has been written has been read.
    fn look_around(&mut self) {
        let watermark = self.recording.watermark().0;
        if watermark.saturating_sub(self.analyzer.now()) > QUIET_NS {
            self.analyzer.advance(watermark);
        }
        // A killed JVM's trace may end in a deadlock, which stands no more.
        if *self.caught_up_ns.get_or_insert(watermark) == watermark {
            return;
        }
        let (Standing { waits, hangs, .. }, now) = (self.analyzer.standing(), self.analyzer.now());
        let (batch, tables) = self.analyzer.sink_and_tables();
        batch.watch(&waits, now, tables);

        let count = |kind| hangs.iter().filter(|hang| hang.kind == kind).count() as u64;
        let summary = Summary {
            recordings: vec![self.analyzer.recording().clone()],
            ..Summary::default()
        };
        self.status = Some(Status {
            deadlocks: count(FindingKind::Deadlock),
            stuck: count(FindingKind::Stuck),
            is_incomplete: !summary.complete(),
        });
    }

    fn note_problems(&mut self, outcome: &Outcome, counted: &mut Counted) {
        // Rolling drops the first files, and a JVM that is killed writes no end.
        let is_damage = |shortfall: &Shortfall| {
            matches!(
                shortfall,
                Shortfall::Damaged | Shortfall::MaxSize | Shortfall::Fault
            )
        };
        if outcome.shortfalls.iter().any(is_damage) {
            self.costs.damaged += u64::from(!std::mem::replace(&mut counted.is_damaged, true));
        }
        let said = std::mem::replace(&mut self.warnings_said, outcome.warnings.len());
        (outcome.warnings.iter().skip(said))
            .filter(|warning| !matches!(warning.problem, Problem::StartsLate { .. }))
            .for_each(warn);
    }

    fn end(&mut self, outcome: &Outcome, counted: &mut Counted) {
        counted.until_ns = counted.until_ns.max(outcome.end.0);
        counted.read_ns = counted.read_ns.max(outcome.end.0);
        counted.waiting = self.beginnings.keys().map(|thread| thread.get()).collect();
        self.analyzer.end(outcome);
    }

    fn hand_over(&mut self, source: Source, totals: &Mutex<Totals>) {
        let (batch, tables) = self.analyzer.sink_and_tables();
        let mut totals = locked(totals);
        totals.add(source, batch, tables);
        totals.add_costs(source, std::mem::take(&mut self.costs));
    }

    /// Replaces the analysis, which has ended.
    fn renew(&mut self, counted: &Counted) {
        // In this header, the mechanisms that have failed meanwhile are off.
        let header = self.analyzer.summary().recordings[0].header.clone();
        self.analyzer = analyzer(&header, counted);
        let mut beginnings: Vec<&Event> = self.beginnings.values().collect();
        beginnings.sort_by_key(|event| event.time);
        for event in beginnings {
            self.analyzer.feed(event, self.recording.definitions());
        }
        // Very many open waits must not bring a renewal at every step.
        self.most_bytes = MOST_TABLE_BYTES.max(2 * self.analyzer.tables().bytes());
    }
}
