//! A timeline in the Trace Event Format, written as the waits arrive.
//!
//! Each wait is a slice on its thread's track, with a slice under it for each part of its blame, and
//! an arrow from the release that woke it. Each recording is a process whose time starts at 0.

use std::io::{self, Write};

use evtrace_analysis::{
    Blame, Name, Outcome, Part, Sink, Span, SpanKind, Summary, Tables, Thread, Wait,
};
use evtrace_format::Header;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::Side;
use crate::share::wording;

/// Times are rounded to this. Readers add microseconds as floating-point numbers, and only binary
/// fractions add exactly: with any other, slices that touch would overlap and be nested wrongly.
const TICK_NS: u64 = 125;

/// Streams a timeline for Perfetto.
pub struct Chrome<W> {
    out: W,
    /// The first failure to write. Nothing is written after it.
    written: io::Result<()>,
    events: u64,
    stacks: Option<Side>,
    /// The number of the current recording. Real process ids repeat across containers.
    process: u32,
    origin: u64,
    /// The current recording's tracks: the number of each, and the name that it was last given.
    tracks: FxHashMap<Track, (u32, Option<Name>)>,
    tracks_made: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Thread(u64),
    Spans(SpanKind),
}

#[derive(Default, Serialize)]
struct TraceEvent<'a> {
    name: &'a str,
    cat: &'a str,
    ph: &'a str,
    pid: u32,
    tid: u32,
    /// Microseconds, as is `dur`.
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bp: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    s: Option<&'a str>,
    #[serde(skip_serializing_if = "Value::is_null")]
    args: Value,
}

impl<W: Write> Chrome<W> {
    /// Begins a timeline. Slices name the locking frame, and carry whole `stacks` of one side.
    pub fn new(mut out: W, stacks: Option<Side>) -> Self {
        let written = out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#);
        Self {
            out,
            written,
            events: 0,
            stacks,
            process: 0,
            origin: 0,
            tracks: FxHashMap::default(),
            tracks_made: 0,
        }
    }

    /// Ends the timeline, or returns the first failure to write it.
    pub fn finish(mut self, summary: &Summary) -> io::Result<()> {
        self.written?;
        let filters = crate::filters::flags(&summary.filter);
        let about = filters.map(|flags| format!(r#","otherData":{}"#, json!({ "filters": flags })));
        writeln!(self.out, "\n]{}}}", about.unwrap_or_default())
    }

    fn emit(&mut self, event: TraceEvent<'_>) {
        if self.written.is_ok() {
            let separator: &[u8] = if self.events == 0 { b"\n" } else { b",\n" };
            let event = TraceEvent {
                pid: self.process,
                ..event
            };
            self.events += 1;
            self.written = self
                .out
                .write_all(separator)
                .and_then(|()| Ok(serde_json::to_writer(&mut self.out, &event)?));
        }
    }

    fn at<'a>(&self, tid: u32, time: u64, name: &'a str, cat: &'a str) -> TraceEvent<'a> {
        TraceEvent {
            name,
            cat,
            tid,
            ts: self.micros(time),
            ..TraceEvent::default()
        }
    }

    /// Even a moment takes a tick, since an arrow has to start and end within slices.
    fn slice(&mut self, begin: TraceEvent<'_>, end: u64, args: Value) {
        let dur = (self.micros(end) - begin.ts).max(TICK_NS as f64 / 1000.0);
        self.emit(TraceEvent {
            ph: "X",
            dur: Some(dur),
            args,
            ..begin
        });
    }

    fn micros(&self, time: u64) -> f64 {
        (time.saturating_sub(self.origin) / TICK_NS * TICK_NS) as f64 / 1000.0
    }

    fn name(&mut self, what: &str, tid: u32, name: &str) {
        self.emit(TraceEvent {
            name: what,
            cat: "__metadata",
            ph: "M",
            tid,
            args: json!({ "name": name }),
            ..TraceEvent::default()
        });
    }

    /// The number of a track, which is named when it is new and when its name changes.
    fn track(&mut self, track: Track, name: Option<Name>, text: &str) -> u32 {
        let known = self.tracks.get(&track).copied();
        let tid = known.map_or(self.tracks_made + 1, |(tid, _)| tid);
        if known != Some((tid, name)) {
            self.tracks_made = self.tracks_made.max(tid);
            self.tracks.insert(track, (tid, name));
            self.name("thread_name", tid, text);
        }
        tid
    }

    fn thread_track(&mut self, thread: Thread, tables: &Tables) -> u32 {
        self.track(
            Track::Thread(thread.id),
            thread.name,
            &tables.thread_name(thread),
        )
    }

    fn part_slice(&mut self, tid: u32, start: u64, part: &Part, tables: &Tables) {
        let (name, args) = match part.blame.holder() {
            None => (
                wording::locking_frame(part.blame.stack(), tables),
                Value::Null,
            ),
            Some(holder) => {
                let method = holder
                    .stack
                    .map(|stack| tables.top_method(stack).short_name());
                let mut args = json!({
                    "holder": wording::locking_frame(part.blame.stack(), tables),
                    "holder_thread": tables.thread_name(holder.thread),
                    "inferred": holder.inferred,
                });
                if self.stacks == Some(Side::Holder) {
                    args["holder_stack"] = wording::stack_lines(holder.stack, tables).into();
                }
                (
                    format!("held in {}", method.as_deref().unwrap_or(Blame::NO_STACK)),
                    args,
                )
            }
        };
        self.slice(self.at(tid, start, &name, "blame"), start + part.ns, args);
    }

    fn arrow(&mut self, (from, released): (u32, u64), (to, woke): (u32, u64)) {
        let id = Some(self.events);
        self.slice(
            self.at(from, released, "release", "release"),
            released,
            Value::Null,
        );
        self.emit(TraceEvent {
            ph: "s",
            id,
            ..self.at(from, released, "hand-off", "release")
        });
        self.slice(self.at(to, woke, "wake-up", "release"), woke, Value::Null);
        self.emit(TraceEvent {
            ph: "f",
            id,
            bp: Some("e"),
            ..self.at(to, woke, "hand-off", "release")
        });
    }
}

impl<W: Write> Sink for Chrome<W> {
    fn recording(&mut self, header: &Header) {
        self.process += 1;
        self.origin = header.start_ns;
        self.tracks.clear();
        self.name(
            "process_name",
            0,
            &format!("{} (pid {})", header.program, header.pid),
        );
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        if self.written.is_err() {
            return;
        }
        let waiter = wait.waiter;
        let tid = self.thread_track(waiter.thread, tables);
        let mut args = json!({
            "lock_class": tables.lock_class(waiter.lock),
            "kind": waiter.kind.as_str(),
            "waiter": wording::locking_frame(waiter.stack.ok_or(Blame::NO_STACK), tables),
            "open": wait.outcome == Outcome::Open,
        });
        if self.stacks == Some(Side::Waiter) {
            args["waiter_stack"] = wording::stack_lines(waiter.stack, tables).into();
        }
        let name = format!("wait for {}", tables.lock_name(waiter.lock));
        self.slice(self.at(tid, wait.start, &name, "wait"), wait.end, args);

        // Merged parts overlap, which slices must not, so those are laid end to end.
        let merged = wait
            .parts
            .iter()
            .any(|part| part.ns != part.end - part.start);
        let mut reached = wait.start;
        for part in wait.parts {
            let start = if merged { reached } else { part.start };
            if self.micros(start) < self.micros(start + part.ns) {
                self.part_slice(tid, start, part, tables);
            }
            reached += part.ns;
        }

        if let Some((releaser, released)) = wait.woken_by
            && wait.outcome == Outcome::Acquired
            && (wait.start..=wait.end).contains(&released)
        {
            let from = self.thread_track(releaser, tables);
            self.arrow((from, released), (tid, wait.end));
        }
    }

    fn span(&mut self, span: &Span<'_>) {
        let title = wording::span_title(span.kind);
        let tid = self.track(Track::Spans(span.kind), None, title);
        let event = self.at(
            tid,
            span.start,
            if span.name.is_empty() {
                title
            } else {
                span.name
            },
            "vm",
        );
        match span.kind {
            SpanKind::Marker => self.emit(TraceEvent {
                cat: "marker",
                ph: "i",
                s: Some("p"),
                ..event
            }),
            _ => self.slice(event, span.end, Value::Null),
        }
    }
}
