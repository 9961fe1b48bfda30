//! A timeline in the Trace Event Format, written as the waits arrive.
//!
//! Each wait is a slice on its thread's track, with slices under it for its blame, and an arrow from
//! the release that woke it. Each recording is a process whose time starts at 0.

mod event;
mod slices;

use std::io::{self, Write};

use evtrace_analysis::{Outcome, Sink, Span, SpanKind, Summary, Tables, Thread, ThreadName, Wait};
use evtrace_format::Header;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use self::event::Events;
use self::slices::Slices;
use super::Side;
use crate::filters;
use crate::share::wording;

/// What each wait adds to the bytes that the file may have. What one does not use, others may.
const WAIT_BYTES: usize = 980;
/// The same with whole stacks, of which one can take 10 KB.
const WAIT_BYTES_WITH_STACKS: usize = 40_000;
/// The file starts with the bytes of this many waits, so that a small one has all its detail.
const HEAD_START: usize = 64;
/// A wait may use half of the spare bytes if it is this many times as long as the mean.
const LONG: f64 = 8.0;

/// Streams a timeline for Perfetto.
pub struct Chrome<W> {
    out: W,
    /// The first failure to write. Nothing is written after it.
    written: io::Result<()>,
    is_empty: bool,
    events: Events,
    stacks: Option<Side>,
    /// The current recording's tracks: the number of each, and the name that it was last given.
    tracks: FxHashMap<Track, (u32, Option<ThreadName>)>,
    tracks_made: u32,
    /// The waits so far, their time, and the bytes that they took.
    waits: usize,
    blocked_ns: f64,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Thread(u64),
    Spans(SpanKind),
}

impl<W: Write> Chrome<W> {
    /// Begins a timeline. Slices name the locking frame, and carry whole `stacks` of one side.
    pub fn new(mut out: W, stacks: Option<Side>) -> Self {
        let written = out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#);
        Self {
            out,
            written,
            is_empty: true,
            events: Events::default(),
            stacks,
            tracks: FxHashMap::default(),
            tracks_made: 0,
            waits: 0,
            blocked_ns: 0.0,
            bytes: 0,
        }
    }

    /// Ends the timeline, or returns the first failure to write it.
    pub fn finish(mut self, summary: &Summary) -> io::Result<()> {
        self.written?;
        let filters = filters::flags(&summary.filter);
        let about = filters.map(|flags| format!(r#","otherData":{}"#, json!({ "filters": flags })));
        writeln!(self.out, "\n]{}}}", about.unwrap_or_default())
    }

    fn flush(&mut self) {
        if self.written.is_ok() {
            let comma = usize::from(std::mem::take(&mut self.is_empty));
            self.written = self.out.write_all(&self.events.text[comma..]);
        }
        self.events.text.clear();
    }

    /// The number of a track, which is named when it is new and when its name changes.
    fn track(&mut self, track: Track, name: Option<ThreadName>, text: &str) -> u32 {
        let known = self.tracks.get(&track).copied();
        let tid = known.map_or(self.tracks_made + 1, |(tid, _)| tid);
        if known != Some((tid, name)) {
            self.tracks_made = self.tracks_made.max(tid);
            self.tracks.insert(track, (tid, name));
            self.events.name("thread_name", tid, text);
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

    /// The bytes that one more wait may take with details, and without. Details go to long waits first.
    fn room_for(&mut self, wait: &Wait<'_>) -> (usize, usize) {
        let own = if self.stacks.is_some() {
            WAIT_BYTES_WITH_STACKS
        } else {
            WAIT_BYTES
        };
        let ns = wait.blocked_ns.max(1) as f64;
        self.waits += 1;
        self.blocked_ns += ns;
        let spare = ((HEAD_START + self.waits) * own).saturating_sub(self.bytes);
        let detailed =
            (spare as f64 * ns / (ns + LONG * self.blocked_ns / self.waits as f64)) as usize;
        (detailed, detailed.max(spare.min(own)))
    }
}

impl<W: Write> Sink for Chrome<W> {
    fn recording(&mut self, header: &Header) {
        self.events.process += 1;
        self.events.origin = header.start_ns;
        self.tracks.clear();
        self.events.name(
            "process_name",
            0,
            &format!("{} (pid {})", header.program, header.pid),
        );
        if !header.labels.is_empty() {
            self.events
                .labels(&super::common_labels([header]).join(","));
        }
        self.flush();
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        if self.written.is_err() {
            return;
        }
        let tid = self.thread_track(wait.waiter.thread, tables);
        if let Some((releaser, released)) = wait.woken_by
            && wait.outcome == Outcome::Acquired
            && (wait.start..=wait.end).contains(&released)
        {
            let from = self.thread_track(releaser, tables);
            self.events.arrow((from, released), (tid, wait.end));
        }
        let (detailed, bare) = self.room_for(wait);
        let slices = Slices {
            wait,
            tid,
            stacks: self.stacks,
            tables,
        };
        slices.write(&mut self.events, detailed, bare);
        self.bytes += self.events.text.len();
        self.flush();
    }

    fn span(&mut self, span: &Span<'_>) {
        let title = wording::span_title(span.kind);
        let place = (self.track(Track::Spans(span.kind), None, title), span.start);
        let name = if span.name.is_empty() {
            title
        } else {
            span.name
        };
        match span.kind {
            SpanKind::Marker => self.events.marker(place, name),
            _ => self.events.slice(place, span.end, name, "vm", Value::Null),
        }
        self.flush();
    }
}
