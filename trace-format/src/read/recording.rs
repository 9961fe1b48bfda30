//! One recording, as a stream of events in time order.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::{fmt, mem, thread};

use super::audit::Audit;
use super::content::{Content, Forgetting};
use super::definitions::Definitions;
use super::discover::Part;
use super::parts::{Parts, Step};
use super::problem::{Shortfall, Warning};
use crate::{EndReason, Event, Header, Nanos};

/// [`Recording::read_ahead`] hands over this many events at a time, and keeps this many such parcels
/// ready: some 4 MB, which lasts while its caller works off a batch of its own.
const PARCEL_EVENTS: usize = 4096;
const PARCELS: usize = 16;

/// What one JVM recorded between a start and a stop, from one file or from rolled ones.
pub struct Recording {
    header: Header,
    paths: Vec<PathBuf>,
    total_bytes: Option<u64>,
    parts: Parts,
    content: Content,
    batch: Vec<Event>,
    position: usize,
    /// Whether the files have no more chunks. Events may still wait to be merged.
    all_read: bool,
}

/// The answer to [`Recording::poll_event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The next event.
    Event(Event),
    /// The trace is being followed, and has no further event yet.
    Pending,
    /// There are no more events.
    End,
}

/// How much of a recording's files has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Bytes read, as they are on disk.
    pub read: u64,
    /// Bytes in all; absent for a stream, and for a trace that is being followed.
    pub total: Option<u64>,
}

/// How a recording ended, and what was wrong with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Whether it has been read from its start to a proper end, with no shortfall.
    pub complete: bool,
    /// What it lacks.
    pub shortfalls: Vec<Shortfall>,
    /// When it ended, or the last moment that it tells of. No event is later.
    pub end: Nanos,
    /// Why it ended, if it says so.
    pub reason: Option<EndReason>,
    /// For the user to see.
    pub warnings: Vec<Warning>,
}

impl Recording {
    /// `parts` is not empty.
    pub(super) fn new(mut parts: Vec<Part>, warnings: Vec<Warning>, following: bool) -> Self {
        // Of two copies of a part, the longer is read.
        parts.sort_by_key(|part| (part.number(), Reverse(part.len)));
        let has_header = parts[0].header.is_some();
        let header = parts[0].header.clone().unwrap_or_default();
        let mut recording = Self {
            paths: parts.iter().map(|part| part.path.clone()).collect(),
            total_bytes: parts.iter().map(|part| part.len).sum(),
            parts: Parts::new(parts, Nanos(header.start_ns), following),
            header,
            content: Content::default(),
            batch: Vec::new(),
            position: 0,
            all_read: false,
        };
        for warning in warnings {
            recording.parts.warnings.push(warning);
        }
        if !has_header {
            recording.refill();
            let first = recording.batch.first().map(|event| event.time);
            recording.header.start_ns = first.unwrap_or(recording.content.watermark).0;
        }
        recording
    }

    pub(super) fn forgetful(mut self) -> Self {
        self.content.forgetting = Some(Forgetting::default());
        self
    }

    /// The header of the first file. If that is damaged, only `start_ns` is filled in.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The files that were opened, in order; there is at least one.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// What ids stand for, including all that the events so far have used.
    #[inline]
    pub fn definitions(&self) -> &Definitions {
        &self.content.definitions
    }

    /// The next event, or `None` if there is none, or none yet. Times never go backwards. Where
    /// the trace is damaged, there is a `Lost` event with no thread and a count of 0.
    #[inline]
    pub fn next_event(&mut self) -> Option<Event> {
        if self.position == self.batch.len() {
            self.refill();
        }
        let event = self.batch.get(self.position)?;
        self.position += 1;
        Some(*event)
    }

    /// The next few hundred events, for loops that cannot afford to copy each one. They are empty
    /// where [`next_event`](Self::next_event) gives `None`.
    pub fn next_events(&mut self) -> (&[Event], &Definitions) {
        if self.position == self.batch.len() {
            self.refill();
        }
        let start = mem::replace(&mut self.position, self.batch.len());
        (&self.batch[start..], &self.content.definitions)
    }

    /// Gives `take` all events that there are, while another thread decodes the next. The
    /// definitions and the progress may be ahead of the events.
    pub fn read_ahead(&mut self, mut take: impl FnMut(&[Event], &Definitions, Progress)) {
        self.read_until_damage(&mut take);
        // Damage leaves ids undefined until a later epoch, and which ones must not depend on a race.
        while self.position < self.batch.len() || self.refill() {
            let start = mem::replace(&mut self.position, self.batch.len());
            take(&self.batch[start..], self.definitions(), self.progress());
        }
    }

    fn read_until_damage(&mut self, mut take: impl FnMut(&[Event], &Definitions, Progress)) {
        let lent = Arc::new(Mutex::new(mem::take(&mut self.content.definitions)));
        let definitions = || lent.lock().unwrap_or_else(PoisonError::into_inner);
        self.content.lent = Some(Arc::clone(&lent));
        thread::scope(|scope| {
            let (send, full) = mpsc::sync_channel(PARCELS);
            let (give_back, emptied) = mpsc::channel();
            let this = &mut *self;
            let decode = move || {
                while !this.is_damaged() {
                    let mut parcel: Vec<Event> = emptied.try_recv().unwrap_or_default();
                    parcel.clear();
                    parcel.extend(this.batch.drain(this.position..));
                    while parcel.len() < PARCEL_EVENTS
                        && !this.is_damaged()
                        && this.append_to(&mut parcel)
                    {}
                    if parcel.is_empty() || send.send((parcel, this.progress())).is_err() {
                        return;
                    }
                }
            };
            // Without a thread there is no parcel, and the caller reads everything itself.
            thread::Builder::new().spawn_scoped(scope, decode).ok();
            for (parcel, progress) in full {
                take(&parcel, &definitions(), progress);
                // The decoder may have finished.
                give_back.send(parcel).ok();
            }
        });
        self.content.lent = None;
        self.content.definitions = mem::take(&mut definitions());
    }

    /// Like [`next_event`](Self::next_event), but tells "not yet" from the end.
    #[inline]
    pub fn poll_event(&mut self) -> Next {
        match self.next_event() {
            Some(event) => Next::Event(event),
            None if self.all_read => Next::End,
            None => Next::Pending,
        }
    }

    /// Leaves the batch empty, and returns false, only if there is no event for now.
    #[inline(never)]
    fn refill(&mut self) -> bool {
        let mut batch = mem::take(&mut self.batch);
        batch.clear();
        let has_any = self.append_to(&mut batch);
        (self.batch, self.position) = (batch, 0);
        has_any
    }

    fn is_damaged(&self) -> bool {
        self.parts.warnings.shortfalls.contains(&Shortfall::Damaged)
    }

    /// Appends the next few hundred events. Returns false if there is none for now.
    fn append_to(&mut self, events: &mut Vec<Event>) -> bool {
        let before = events.len();
        while events.len() == before {
            let watermark = (!self.all_read).then_some(self.content.watermark.0);
            if self.content.merge.fill(events, watermark) {
                continue;
            }
            if self.all_read {
                return false;
            }
            match self.parts.step(&mut self.content) {
                Step::Advanced => {}
                Step::Waiting => return false,
                Step::Finished => self.all_read = true,
            }
        }
        true
    }

    /// After [`Next::Pending`], every event before this time has been given out.
    pub fn watermark(&self) -> Nanos {
        self.content.watermark
    }

    /// Takes what has been written by now as all that there is, as when the JVM has died.
    pub fn stop_following(&mut self) {
        self.parts.following = false;
    }

    /// Also warns of ids without a definition in their epoch, and of events that come after their
    /// watermark. Call it before the first event.
    pub fn audit(&mut self) {
        self.content.audit = Some(Audit::default());
    }

    /// How far reading has come.
    pub fn progress(&self) -> Progress {
        let read = self.parts.bytes_read();
        Progress {
            read,
            total: self.total_bytes.map(|total| total.max(read)),
        }
    }

    /// How the recording ended. Before the last event, it tells of what has been read so far.
    pub fn outcome(&self) -> Outcome {
        let end = self.parts.end;
        let known = [
            self.header.start_ns,
            self.content.watermark.0,
            self.content.merge.now,
        ];
        Outcome {
            complete: end.is_some() && self.parts.warnings.shortfalls.is_empty(),
            shortfalls: self.parts.warnings.shortfalls.clone(),
            end: Nanos(
                known
                    .into_iter()
                    .fold(end.map_or(0, |end| end.end_ns), u64::max),
            ),
            reason: end.map(|end| end.reason),
            warnings: self.parts.warnings.list().to_vec(),
        }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("paths", &self.paths)
            .finish_non_exhaustive()
    }
}
