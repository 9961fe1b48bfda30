//! What every thread did while the requests ran.

use evtrace_format::{Definitions, Event, EventKind, Recording};
use rustc_hash::FxHashMap;

use super::ids::Ids;
use super::parts::State;
use crate::analyzer::Analyzer;
use crate::tables::{Stack, Tables, Thread};
use crate::wait::{Part, Sink, Span, SpanKind, Wait, WaitKind, Waiter};
use crate::waits::{Purpose, Want};

/// Waits, their parts, samples and steps of spans: some 300 MB. The time after that is unknown.
const MOST_RECORDS: usize = 3_000_000;

pub(super) type Range = (u64, u64);

/// A wait or a sleep.
pub(super) struct Rest {
    pub waiter: Waiter,
    pub start: u64,
    pub end: u64,
    pub woken_by: Option<(Thread, u64)>,
    pub parts: Box<[Part]>,
}

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub time: u64,
    pub stack: Option<Stack>,
    pub is_running: bool,
}

/// One thread. Each list is in the order of time.
#[derive(Default)]
pub(super) struct Lane {
    pub rests: Vec<Rest>,
    pub samples: Vec<Sample>,
    /// When it completed a future that another thread waited for.
    pub completions: Vec<u64>,
    /// Who started it, and when.
    pub fork: Option<(u64, u64)>,
}

/// An event of a span.
pub(super) struct Step {
    pub event: Event,
    /// At a beginning, the whole id.
    pub id: Box<str>,
}

#[derive(Default)]
pub(super) struct Evidence {
    /// Disjoint, and in order.
    ranges: Vec<Range>,
    lanes: FxHashMap<u64, Lane>,
    nobody: Lane,
    threads: FxHashMap<u64, Thread>,
    pub steps: Vec<Step>,
    /// When threads ended.
    pub exits: Vec<(u64, u64)>,
    /// When no thread could run, for each reason. A collection is within a safepoint.
    pub pauses: [Vec<Range>; 3],
    losses: Vec<(Range, Option<u64>)>,
    /// From when on something was left out for lack of room.
    pub full_since: Option<u64>,
    /// Whether the sleeps and the I/O of virtual threads were recorded, from the first span on.
    pub has_virtual_rests: bool,
    records: usize,
    ids: Ids,
}

/// What the lists of [`Evidence::pauses`] stand for.
pub(super) const PAUSES: [State; 3] = [State::Gc, State::Safepoint, State::Cpu];

/// Whether the thread waits for its next piece of work.
pub(super) fn is_for_work(waiter: &Waiter, tables: &Tables) -> bool {
    let purpose = || waiter.stack.map(|stack| Purpose::of(stack, tables));
    waiter.kind.is_idle() && purpose().is_some_and(|each| each.is_unemployed || each.fetches)
}

/// Reads a recording into the analyzer's evidence.
pub(super) fn gather(analyzer: &mut Analyzer<Evidence>, recording: &mut Recording) {
    analyzer.begin(recording.header());
    while let (events @ [_, ..], definitions) = recording.next_events() {
        for event in events {
            note(analyzer, event, definitions);
            analyzer.feed(event, definitions);
        }
    }
    analyzer.end(&recording.outcome());
    let header = analyzer
        .summary()
        .recordings
        .last()
        .map(|each| &each.header);
    let is_on = |name: &str| {
        let mut mechanisms = header.iter().flat_map(|header| &header.mechanisms);
        mechanisms.any(|each| each.name == name && each.off.is_none())
    };
    let has_virtual_rests = is_on("virtual-threads") && is_on("virtual-sleeps");
    analyzer.sink_mut().has_virtual_rests = has_virtual_rests;
    for lane in analyzer.sink_mut().lanes.values_mut() {
        lane.rests.sort_by_key(|rest| (rest.start, rest.end));
        lane.completions.sort_unstable();
    }
}

/// Keeps what the analysis does not hand to a sink.
fn note(analyzer: &mut Analyzer<Evidence>, event: &Event, definitions: &Definitions) {
    let (time, evidence) = (event.time.0, analyzer.sink_mut());
    let mut id = String::new();
    match event.kind {
        EventKind::Lost { until, .. } if evidence.admits((time, until.0), 1) => {
            let thread = event.thread.map(|thread| thread.get());
            return evidence.losses.push(((time, until.0), thread));
        }
        EventKind::ProcessStopped { until } if evidence.admits((time, until.0), 1) => {
            return evidence.pauses[2].push((time, until.0));
        }
        EventKind::SpanId { span, id } => return evidence.ids.add(span, id),
        EventKind::SpanBegin { span, id: last, .. } => id = evidence.ids.finish(span, last),
        EventKind::SpanEnter { .. }
        | EventKind::SpanLeave { .. }
        | EventKind::SpanEnd { .. }
        | EventKind::ThreadSample { .. }
        | EventKind::ThreadFork { .. }
        | EventKind::ThreadExit => {}
        _ => return,
    }
    let Some(thread) = event.thread.filter(|_| evidence.admits((time, time), 1)) else {
        return;
    };
    let thread = analyzer.thread(thread, definitions);
    let stack = match event.kind {
        EventKind::ThreadSample { stack, .. } => analyzer.stack(stack, definitions),
        _ => None,
    };
    let evidence = analyzer.sink_mut();
    evidence.threads.insert(thread.id, thread);
    match event.kind {
        EventKind::ThreadSample { running, .. } => {
            evidence.lane_mut(thread.id).samples.push(Sample {
                time,
                stack,
                is_running: running,
            })
        }
        EventKind::ThreadFork { target } => {
            evidence.lane_mut(target.get()).fork = Some((thread.id, time))
        }
        EventKind::ThreadExit => evidence.exits.push((time, thread.id)),
        _ => evidence.steps.push(Step {
            event: *event,
            id: id.into(),
        }),
    }
}

impl Evidence {
    pub fn during(ranges: impl Iterator<Item = Range>) -> Self {
        let mut ranges: Vec<Range> = ranges.collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let joins = next.0 <= last.1;
            last.1 = if joins { last.1.max(next.1) } else { last.1 };
            joins
        });
        Self {
            ranges,
            ..Self::default()
        }
    }

    pub fn lane(&self, thread: u64) -> &Lane {
        self.lanes.get(&thread).unwrap_or(&self.nobody)
    }

    pub fn thread(&self, id: u64) -> Thread {
        self.threads.get(&id).copied().unwrap_or(Thread {
            id,
            name: None,
            is_virtual: false,
        })
    }

    /// Whether a wait of `thread` in this range may be missing.
    pub fn has_loss(&self, thread: u64, (from, to): Range) -> bool {
        let concerns = |&((start, end), whose): &(Range, Option<u64>)| {
            start <= to && from <= end && whose.is_none_or(|whose| whose == thread)
        };
        self.losses.iter().any(concerns)
    }

    fn lane_mut(&mut self, thread: u64) -> &mut Lane {
        self.lanes.entry(thread).or_default()
    }

    /// Whether something in this range is of use, and has room.
    fn admits(&mut self, (start, end): Range, records: usize) -> bool {
        let next = self.ranges.partition_point(|range| range.1 < start);
        if self.ranges.get(next).is_none_or(|range| range.0 > end) {
            return false;
        }
        self.records += records;
        if self.records > MOST_RECORDS {
            self.full_since = Some(self.full_since.map_or(start, |since| since.min(start)));
        }
        self.records <= MOST_RECORDS
    }
}

impl Lane {
    /// The rests that overlap a range.
    pub fn rests_in(&self, (from, to): Range) -> &[Rest] {
        let rests = &self.rests[..self.rests.partition_point(|rest| rest.start < to)];
        &rests[rests.partition_point(|rest| rest.end <= from)..]
    }

    pub fn samples_in(&self, (from, to): Range) -> &[Sample] {
        let samples = &self.samples[..self.samples.partition_point(|each| each.time <= to)];
        &samples[samples.partition_point(|each| each.time < from)..]
    }
}

impl Sink for Evidence {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let waiter = wait.waiter;
        if waiter.kind == WaitKind::Carrier
            || !self.admits((wait.start, wait.end), 1 + wait.parts.len())
        {
            return;
        }
        self.threads.insert(waiter.thread.id, waiter.thread);
        if let Some((waker, time)) = wait.woken_by {
            self.threads.entry(waker.id).or_insert(waker);
            let is_future = |stack| Purpose::of(stack, tables).want == Want::Value;
            if waiter.kind == WaitKind::Result
                || waiter.kind.is_idle() && waiter.stack.is_some_and(is_future)
            {
                self.lane_mut(waker.id).completions.push(time);
            }
        }
        self.lane_mut(waiter.thread.id).rests.push(Rest {
            waiter,
            start: wait.start,
            end: wait.end,
            woken_by: wait.woken_by,
            parts: wait.parts.into(),
        });
    }

    fn span(&mut self, span: &Span<'_>) {
        let list = match span.kind {
            SpanKind::Gc => 0,
            SpanKind::Safepoint => 1,
            SpanKind::Marker | SpanKind::Lost => return,
        };
        if self.admits((span.start, span.end), 1) {
            self.pauses[list].push((span.start, span.end));
        }
    }
}
