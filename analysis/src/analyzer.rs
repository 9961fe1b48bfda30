//! The analysis as its users see it: events go in, and explained waits come out.

use std::path::PathBuf;

use evtrace_format::{
    Definitions, Event, EventKind, Header, Progress, Recording, StackId, ThreadId,
};

use crate::blame::{Output, Settler, Stalls, Urgency};
use crate::disturbances::Disturbances;
use crate::filter::Filter;
use crate::findings::{Finding, Hang, all_pinned, hangs};
use crate::outlet::Outlet;
use crate::summary::{AgentCost, Analysis, RecordingSummary, Summary};
use crate::tables::{Stack, Tables, Thread};
use crate::wait::{Deadlock, OpenWait, Outcome, Pause, Sink, SpanKind};
use crate::waits::Tracker;

/// A batch is settled after this many events or this much time. Larger ones have more samples to
/// draw on, and take more memory.
const BATCH_EVENTS: usize = 32_768;
const BATCH_NS: u64 = 2_000_000_000;
/// A live view gets the waits at pools and queues this late, when more of the holds behind them are known.
const LIVE_DELAY_NS: u64 = 500_000_000;
/// Distinct notices that are kept of one recording.
const MOST_NOTICES: usize = 50;

/// Why a filter cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FilterError {
    /// No recording has the marker that `from` or `to` names.
    #[error(
        "the trace has no marker named {0:?} in that range\nhelp: give a marker's name, an offset such as 1.5s, or a wall time such as 2025-03-01T14:03:20Z"
    )]
    NoMarker(String),
    /// Nothing lies between `from` and `to`.
    #[error(
        "no part of the trace lies between --from and --to\nhelp: offsets count from the start of the trace, and wall times are UTC unless they name a zone"
    )]
    EmptyRange,
}

/// Why [`analyze`] has no result.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] evtrace_format::Error),
    #[error(transparent)]
    Filter(#[from] FilterError),
}

/// Analyses the trace files and folders in `paths`.
pub fn analyze<S: Sink>(
    paths: &[PathBuf],
    filter: Filter,
    sink: S,
) -> Result<(Analysis, S), Error> {
    let recordings = evtrace_format::open_where(paths, |header| filter.opens(&header.labels))?;
    let mut analyzer = Analyzer::new(filter, sink);
    for mut recording in recordings {
        analyzer.read(&mut recording, |_| {});
    }
    Ok(analyzer.finish()?)
}

/// The state of a recording at its latest event.
pub struct Standing {
    /// The open waits that are contention, the oldest first. The filter does not apply.
    pub waits: Vec<OpenWait>,
    /// The deadlocks among them that formed before the filter's range ends.
    pub deadlocks: Vec<Deadlock>,
    /// Those deadlocks, the stuck waits, and carriers that are all pinned.
    pub hangs: Vec<Finding>,
}

/// Analyses recordings one after the other, event by event.
///
/// For each, call [`Self::read`]; or [`Self::begin`], [`Self::feed`] for every event, and [`Self::end`].
pub struct Analyzer<S> {
    tracker: Tracker,
    settler: Settler,
    stalls: Stalls,
    /// Those that stood at the end of each recording.
    hangs: Vec<Hang>,
    outlet: Outlet<S>,
    disturbances: Disturbances,
    recording: RecordingSummary,
    /// The events and the time that are left until the next batch.
    events_left: usize,
    batch_due: u64,
    /// What is wrong with the time range, unless it suits some recording.
    range: Option<Result<(), FilterError>>,
}

impl<S: Sink> Analyzer<S> {
    /// An analyzer that gives `sink` what passes `filter`.
    pub fn new(filter: Filter, sink: S) -> Self {
        Self {
            tracker: Tracker::new(Tables::with_app(&filter.app), 0, false),
            stalls: Stalls::default(),
            hangs: Vec::new(),
            settler: Settler::default(),
            outlet: Outlet::new(filter, sink),
            disturbances: Disturbances::default(),
            recording: RecordingSummary::default(),
            events_left: BATCH_EVENTS,
            batch_due: 0,
            range: None,
        }
    }

    /// Makes the sink get idle waits too, which no filter or total concerns.
    pub(crate) fn with_idle_waits(mut self) -> Self {
        self.outlet.passes_idle = true;
        self
    }

    /// A thread of the current recording, under its present name.
    pub(crate) fn thread(&mut self, id: ThreadId, definitions: &Definitions) -> Thread {
        self.tracker.thread(id, definitions)
    }

    /// A stack of the current recording.
    pub(crate) fn stack(
        &mut self,
        id: Option<StackId>,
        definitions: &Definitions,
    ) -> Option<Stack> {
        self.tracker.stack(id, definitions).full
    }

    /// Analyses all of a recording, and tells `progress` how far it is now and then.
    pub fn read(&mut self, recording: &mut Recording, mut progress: impl FnMut(Progress)) {
        self.begin(recording.header());
        recording.read_ahead(|events, definitions, so_far| {
            events
                .iter()
                .for_each(|event| self.feed(event, definitions));
            progress(so_far);
        });
        progress(recording.progress());
        self.end(&recording.outcome());
    }

    /// Begins a recording.
    pub fn begin(&mut self, header: &Header) {
        let mut tables = std::mem::take(&mut self.tracker.tables);
        tables.begin_program(&header.program);
        self.stalls = Stalls::default();
        tables.begin_recording(&header.labels);
        self.tracker = Tracker::new(tables, header.start_ns, self.outlet.wants_idle());
        self.settler = Settler::default();
        self.disturbances = Disturbances::default();
        self.recording = RecordingSummary {
            header: header.clone(),
            ..RecordingSummary::default()
        };
        self.batch_due = header.start_ns.saturating_add(BATCH_NS);
        self.outlet.begin(header);
    }

    /// Takes in the recording's next event.
    #[inline]
    pub fn feed(&mut self, event: &Event, definitions: &Definitions) {
        self.tracker.advance(event.time.0);
        self.note(event, definitions);
        self.tracker.track(event, definitions);
        self.events_left -= 1;
        if self.events_left == 0 || self.tracker.now >= self.batch_due {
            self.settle(Urgency::Later);
        }
    }

    /// Says that no event before `now_ns` is still to come, and hands the sink the waits that are
    /// over. Those of the last half second may have to wait for the next call.
    pub fn advance(&mut self, now_ns: u64) {
        self.tracker.advance(now_ns);
        self.settle(Urgency::Until(now_ns.saturating_sub(LIVE_DELAY_NS)));
    }

    /// Ends the recording. The waits that are still open count up to its end.
    pub fn end(&mut self, outcome: &evtrace_format::Outcome) {
        self.tracker.advance(outcome.end.0);
        let deadlocks = self.deadlocks();
        self.hangs
            .extend(hangs(&deadlocks, &mut self.stalls, &mut self.tracker).0);
        self.outlet.summary.deadlocks.extend(deadlocks);
        self.tracker.abandon(None, Outcome::Open);
        self.settle(Urgency::FINAL);

        let mut recording = std::mem::take(&mut self.recording);
        let window = self.outlet.window();
        let range = window.clip(recording.header.start_ns, self.tracker.now);
        if self.range != Some(Ok(())) {
            self.range = Some(match window.missing_marker() {
                Some(name) => Err(FilterError::NoMarker(name.to_owned())),
                None => range.map(|_| ()).ok_or(FilterError::EmptyRange),
            });
        }
        (recording.start, recording.end) = range.unwrap_or((self.tracker.now, self.tracker.now));
        recording.end_reason = outcome.reason;
        recording.fall_short(&outcome.shortfalls, &self.outlet.summary.filter);
        recording.warnings = outcome.warnings.iter().map(ToString::to_string).collect();
        self.outlet.summary.add_recording(recording);
    }

    /// The result, once every recording has ended.
    pub fn finish(self) -> Result<(Analysis, S), FilterError> {
        self.range.unwrap_or(Ok(()))?;
        let (tables, outlet) = (self.tracker.tables, self.outlet);
        let mut summary = outlet.summary;
        summary.findings =
            (outlet.costs).findings(self.hangs, summary.duration_ns, &summary.slowdowns, &tables);
        Ok((Analysis { tables, summary }, outlet.sink))
    }

    /// What stands at this moment.
    pub fn standing(&mut self) -> Standing {
        let deadlocks = self.deadlocks();
        let (hangs, mut waits) = hangs(&deadlocks, &mut self.stalls, &mut self.tracker);
        waits.sort_by_key(|wait| wait.since);
        let pinned = all_pinned(&deadlocks, &self.tracker);
        Standing {
            waits,
            hangs: hangs
                .into_iter()
                .map(Hang::into_finding)
                .chain(pinned)
                .collect(),
            deadlocks,
        }
    }

    fn deadlocks(&mut self) -> Vec<Deadlock> {
        let mut deadlocks = self.tracker.deadlocks();
        let in_range = |wait: &OpenWait| {
            self.outlet
                .window()
                .clip(wait.since, self.tracker.now)
                .is_some()
        };
        deadlocks.retain(|deadlock| deadlock.waits.iter().all(in_range));
        deadlocks
    }

    /// The time of the latest event or [`Self::advance`].
    pub fn now(&self) -> u64 {
        self.tracker.now
    }

    /// What the handles stand for.
    pub fn tables(&self) -> &Tables {
        &self.tracker.tables
    }

    /// The totals so far. A recording's deadlocks and duration come at its end.
    pub fn summary(&self) -> &Summary {
        &self.outlet.summary
    }

    /// What is known so far of the recording that has not ended.
    pub fn recording(&self) -> &RecordingSummary {
        &self.recording
    }

    /// The sink.
    pub fn sink(&self) -> &S {
        &self.outlet.sink
    }

    /// The sink, to change or replace.
    pub fn sink_mut(&mut self) -> &mut S {
        &mut self.outlet.sink
    }

    /// The sink, with what its handles stand for.
    pub fn sink_and_tables(&mut self) -> (&mut S, &Tables) {
        (&mut self.outlet.sink, &self.tracker.tables)
    }

    /// Takes note of what concerns the whole JVM.
    #[inline]
    fn note(&mut self, event: &Event, definitions: &Definitions) {
        let now = self.tracker.now;
        let text = |id| definitions.text(id).unwrap_or_default();
        match event.kind {
            EventKind::GcStart => self.switch_pause(Pause::Gc, true, ""),
            EventKind::GcFinish { .. } => self.switch_pause(Pause::Gc, false, ""),
            EventKind::SafepointBegin { .. } => self.switch_pause(Pause::Safepoint, true, ""),
            EventKind::SafepointEnd { operation, .. } => {
                self.switch_pause(Pause::Safepoint, false, text(operation))
            }
            EventKind::SpanBegin { .. }
            | EventKind::SpanName { .. }
            | EventKind::SpanEnter { .. }
            | EventKind::SpanLeave { .. }
            | EventKind::SpanEnd { .. }
            | EventKind::ThreadFork { .. }
            | EventKind::ThreadExit => {
                (self.outlet.spans).track(event, now, definitions, &mut self.tracker.tables)
            }
            EventKind::MonitorSpin { lock, weight } => {
                if let Some(thread) = event.thread {
                    let spinner = self.tracker.spinner(thread, lock, definitions);
                    (self.outlet).spin(&spinner, now, weight.0, &self.tracker.tables);
                }
            }
            EventKind::Marker { name } => self.outlet.marker(text(name), now),
            EventKind::Lost { count, until } => {
                self.disturbances.lose(now, until.0, event.thread.is_none());
                self.outlet.loss(count, now, until.0.max(now));
            }
            EventKind::ProcessStopped { until } => {
                self.disturbances.stop(now, until.0);
                self.outlet.summary.slowdowns.stopped_ns += self.time_in_range(until.0);
            }
            EventKind::ProcessorUse {
                until,
                used,
                ready,
                throttled,
            } => {
                let (throttled, starved) =
                    self.disturbances
                        .slow_down((now, until.0), used.0, ready.0, throttled.0);
                let (ns, slowdowns) = (
                    self.time_in_range(until.0) as f64,
                    &mut self.outlet.summary.slowdowns,
                );
                slowdowns.throttled_ns += (ns * throttled) as u64;
                slowdowns.starved_ns += (ns * starved) as u64;
            }
            EventKind::VmEventsLost { count } => {
                let summary = &mut self.outlet.summary;
                summary.lost_events = summary.lost_events.saturating_add(count);
                summary.lost_vm_events = summary.lost_vm_events.saturating_add(count);
            }
            EventKind::MechanismOff { mechanism, why } => {
                self.recording.header.switch_off(text(mechanism), text(why))
            }
            EventKind::Notice { text: notice } => {
                self.recording.heed_notice(text(notice));
                let notices = &mut self.recording.notices;
                if notices.len() < MOST_NOTICES
                    && !notices.iter().any(|known| known == text(notice))
                {
                    notices.push(text(notice).to_owned());
                }
            }
            EventKind::AgentCost {
                background,
                probes,
                stack_hits,
                stack_misses,
            } => {
                self.recording.cost = Some(AgentCost {
                    background_ns: background.0,
                    probes_ns: probes.0,
                    stack_hits,
                    stack_misses,
                });
            }
            _ => {}
        }
    }

    /// How much of the time from now to `until` the filter leaves.
    fn time_in_range(&self, until: u64) -> u64 {
        let range = self.outlet.window().clip(self.tracker.now, until);
        range.map_or(0, |(from, to)| to - from)
    }

    fn switch_pause(&mut self, pause: Pause, on: bool, operation: &str) {
        if let Some(start) = self.disturbances.switch(pause, on, self.tracker.now) {
            let kind = if pause == Pause::Gc {
                SpanKind::Gc
            } else {
                SpanKind::Safepoint
            };
            self.outlet.span(kind, operation, start, self.tracker.now);
        }
    }

    fn settle(&mut self, urgency: Urgency) {
        let (tracker, is_final) = (&mut self.tracker, urgency == Urgency::FINAL);
        let (disturbances, outlet) = (&self.disturbances, &mut self.outlet);
        let settled_until = (self.settler.settle(tracker, is_final, disturbances, outlet))
            .min(self.stalls.settle(tracker, urgency, disturbances, outlet))
            .min(
                self.stalls
                    .settle_carriers(tracker, is_final, disturbances, outlet),
            );
        for (wait, part) in tracker
            .idle_waits
            .iter_mut()
            .flat_map(|waits| waits.drain(..))
        {
            self.outlet.idle_wait(&wait, part, &mut tracker.tables);
        }
        (self.outlet).end_batch(settled_until, tracker.now, is_final, &mut tracker.tables);
        self.disturbances.forget_before(settled_until);
        // Every batch goes over the open waits, so with very many of them it has to be larger.
        self.events_left = BATCH_EVENTS.max(tracker.logs.backlog());
        self.batch_due = tracker.now.saturating_add(BATCH_NS);
    }
}
