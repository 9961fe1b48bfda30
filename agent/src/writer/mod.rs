//! The one thread that does I/O. It collects every thread's events, and writes them out twice a
//! second. It is unknown to the JVM, so it goes on while the JVM is hung; and nobody waits for it,
//! so the JVM goes on while the disk is.

mod code;
mod definitions;
mod handle;
mod machine;
mod open_waits;
pub mod output;
mod trace;

use std::fs::File;
use std::io;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::Receiver;
use evtrace_format::{EndReason, Event, EventKind, Header, Nanos};

use crate::clock::{self, OwnTime};
use crate::fault::{Site, fenced};
use crate::sync::locked;

pub use handle::{Backlog, Inputs, WriterHandle};
use handle::{Order, Progress};
use machine::Machine;
use open_waits::OpenWaits;
use output::{Output, OutputError, Room};
use trace::Trace;

const ROUND: Duration = Duration::from_millis(100);
/// While a reset is under way the catalog has two generations, and may be running out of room.
const HURRIED_ROUND: Duration = Duration::from_millis(20);
const FLUSH_INTERVAL: Duration = Duration::from_millis(400);
const MOST_PENDING_BYTES: usize = 512 << 10;
/// A signal's sample and a deferred stack pass through a second thread, within this time.
const WATERMARK_SLACK_NS: u64 = 50_000_000;
/// A thread that a debugger has stopped within a probe must not hold the watermark for ever.
const MOST_WATERMARK_LAG_NS: u64 = 60_000_000_000;

fn lost_among(events: &[Event]) -> u64 {
    let lost = events.iter().map(|event| match event.kind {
        EventKind::Lost { count, .. } | EventKind::VmEventsLost { count } => count,
        _ => 0,
    });
    lost.sum()
}

struct Writer {
    inputs: Inputs,
    output: Output,
    header: Header,
    /// Absent once nothing more can be written.
    trace: Option<Trace>,
    progress: Arc<Mutex<Progress>>,
    open_waits: OpenWaits,
    machine: Machine,
    /// Every event from before this has been appended.
    watermark: Nanos,
    flushed_at: Nanos,
    resetting_since: Option<Nanos>,
    /// Events appended since the last flush.
    unflushed: u64,
    /// The size of the files that have been closed.
    earlier_bytes: u64,
    /// The part of this file that does not count towards its limit.
    uncounted_bytes: u64,
    /// How many of the recording's notices are in the trace.
    notices: usize,
    /// How many of the lists of loaded code are in the current file.
    code_lists: usize,
}

impl Writer {
    fn new(inputs: Inputs, output: Output, header: Header, progress: Arc<Mutex<Progress>>) -> Self {
        let mut writer = Self {
            output,
            header,
            trace: None,
            progress,
            open_waits: OpenWaits::default(),
            machine: Machine::new(),
            watermark: inputs.start,
            flushed_at: inputs.start,
            resetting_since: None,
            unflushed: 0,
            earlier_bytes: 0,
            uncounted_bytes: 0,
            notices: 0,
            code_lists: 0,
            inputs,
        };
        let trace = Trace::new(writer.output.take_file(), &writer.header, writer.watermark);
        writer.trace = writer.checked(trace);
        writer
    }

    fn run(mut self, orders: &Receiver<Order>) -> Output {
        let mut time = OwnTime::new();
        let (reason, end) = loop {
            self.machine
                .park(self.resetting_since.map_or(ROUND, |_| HURRIED_ROUND));
            let order = orders.try_recv().ok();
            fenced(Site::Writer, || {
                self.round();
                Some(())
            });
            self.inputs.outbox.charge(&mut time);
            match order {
                Some(Order::Finish(reason, end)) => break (reason, end),
                Some(Order::Snapshot(file, samples, reply)) => {
                    drop(reply.try_send(self.snapshot(file, &samples)));
                    self.machine.watch_anew();
                }
                None => {}
            }
        };
        // After a panic in a round, what was collected and the notice of it are still worth writing.
        fenced(Site::Session, || {
            self.collect();
            self.close(reason, end);
            Some(())
        });
        self.output
    }

    fn round(&mut self) {
        self.collect();
        if self
            .resetting_since
            .is_some_and(|since| self.watermark > since)
        {
            self.finish_reset();
        }
        if self.resetting_since.is_none() && self.inputs.catalog.wants_reset() {
            self.inputs.catalog.begin_reset();
            self.resetting_since = Some(clock::now());
        }
        if clock::since(self.flushed_at) >= FLUSH_INTERVAL {
            self.flush();
        }
    }

    /// Appends all that has been recorded, and advances the watermark.
    fn collect(&mut self) {
        let (outbox, catalog) = (self.inputs.outbox.clone(), self.inputs.catalog.clone());
        let (now, mut events) = (clock::now(), Vec::new());
        let settled = outbox.settled();
        let quiet = outbox.slots.sweep(now, &outbox.pool, &mut events);
        let horizon = self
            .inputs
            .backlog
            .as_ref()
            .map_or(now, |source| source.drain(&catalog, &mut events));
        let horizon = horizon.min(self.machine.drain(&mut events));
        for notice in outbox.notices(self.notices) {
            self.notices += 1;
            events.extend(
                self.announce(&notice.text, notice.failed, now)
                    .map(|kind| Event {
                        time: now,
                        thread: None,
                        kind,
                    }),
            );
        }
        locked(&self.progress).lost_events += lost_among(&events);
        events.chunks(256).for_each(|events| self.append(events));
        for buffer in outbox.pool.submitted() {
            self.append(&buffer.events);
            outbox.pool.recycle(buffer);
        }
        let certain = quiet
            .min(settled)
            .min(horizon)
            .0
            .saturating_sub(WATERMARK_SLACK_NS);
        self.watermark = self.watermark.max(Nanos(
            certain.max(now.0.saturating_sub(MOST_WATERMARK_LAG_NS)),
        ));
    }

    /// The events that tell of `notice`. That a mechanism failed must not go missing in silence.
    fn announce(
        &mut self,
        notice: &str,
        failed: Option<&str>,
        now: Nanos,
    ) -> impl Iterator<Item = EventKind> + use<> {
        let catalog = &self.inputs.catalog;
        let text = catalog.text(notice);
        let failure = failed.map(|name| {
            self.header.switch_off(name, notice);
            match catalog.text(name).zip(text) {
                Some((mechanism, why)) => EventKind::MechanismOff { mechanism, why },
                None => EventKind::Lost {
                    count: 1,
                    until: now,
                },
            }
        });
        text.map(|text| EventKind::Notice { text })
            .into_iter()
            .chain(failure)
    }

    fn append(&mut self, events: &[Event]) {
        let Some(trace) = &mut self.trace else { return };
        trace.append(events, &self.inputs.catalog);
        self.open_waits.observe(events);
        self.unflushed += events.len() as u64;
        if trace.file.pending_bytes() >= self.output.chunk_limit().min(MOST_PENDING_BYTES) {
            self.flush();
        }
    }

    fn flush(&mut self) -> Option<()> {
        let outcome = self.write_out();
        self.machine.watch_anew();
        outcome
    }

    fn write_out(&mut self) -> Option<()> {
        self.flushed_at = clock::now();
        self.open_waits.prune(self.watermark);
        self.trace.as_ref()?;
        locked(&self.progress).writing_since = Some(self.flushed_at);
        self.make_room(0)?;
        let trace = self.trace.as_mut()?;
        let (flushed, bytes) = (
            trace.flush(self.watermark, &self.inputs.catalog),
            trace.file.bytes_written(),
        );
        self.account(flushed.is_ok(), bytes);
        self.checked(flushed)?;
        match self
            .output
            .after_flush(bytes - self.uncounted_bytes + self.unlisted_bytes())
        {
            Room::Enough => self.list_code()?,
            Room::Roll => self.roll(bytes)?,
            Room::Full => {
                let path = self.output.current_path().display();
                self.inputs.outbox.notice(format!("Tracing stopped because {path} reached maxsize; raise it, or set roll to keep the newest events."));
                self.close(EndReason::MaxSize, self.watermark);
                locked(&self.progress).ended = Some(EndReason::MaxSize);
            }
        }
        Some(())
    }

    /// Keeps within `maxsize` when what is pending, and `more`, is written.
    fn make_room(&mut self, more: u64) -> Option<()> {
        let made = self.output.make_room(self.bytes_after_flush()? + more);
        self.checked(made)
    }

    /// At most.
    fn bytes_after_flush(&self) -> Option<u64> {
        let file = &self.trace.as_ref()?.file;
        Some(file.bytes_written() + file.pending_bytes() as u64)
    }

    fn account(&mut self, were_written: bool, file_bytes: u64) {
        let mut progress = locked(&self.progress);
        *(if were_written {
            &mut progress.events
        } else {
            &mut progress.lost_events
        }) += std::mem::take(&mut self.unflushed);
        progress.bytes = self.earlier_bytes + file_bytes;
        progress.writing_since = None;
    }

    /// A failure to write ends the recording: what is on disk stays readable, and the JVM runs free.
    fn checked<T>(&mut self, outcome: Result<T, impl ToString>) -> Option<T> {
        outcome
            .map_err(|error| {
                let (path, lost) = (self.output.current_path().display(), locked(&self.progress).lost_events);
                self.inputs.outbox.notice(format!("Tracing stopped because {path} cannot be written: {}; {lost} events were lost.", error.to_string()));
                self.trace = None;
                let mut progress = locked(&self.progress);
                (progress.ended, progress.writing_since) = (Some(EndReason::Fault), None);
            })
            .ok()
    }

    fn roll(&mut self, bytes: u64) -> Option<()> {
        // A file may say that it goes on only once its successor exists.
        let file = self
            .output
            .roll()
            .inspect_err(|error| self.give_up(error))
            .ok()?;
        let finished =
            self.trace
                .take()?
                .finish(EndReason::Rolled, self.watermark, &self.inputs.catalog);
        self.checked(finished)?;
        self.earlier_bytes += bytes;
        self.header.part += 1;
        let trace = Trace::new(file, &self.header, self.watermark);
        self.trace = self.checked(trace);
        locked(&self.progress).path = self.output.current_path().display().to_string();
        self.code_lists = 0;
        self.list_code()?;
        self.restate()
    }

    /// Ends the current file, which can still be written, with the reason why no other follows.
    fn give_up(&mut self, error: &OutputError) {
        let text = format!("Tracing stopped at a roll: {error}.");
        let (time, id) = (self.watermark, self.inputs.catalog.text(&text));
        let notice = id.map(|text| Event {
            time,
            thread: None,
            kind: EventKind::Notice { text },
        });
        if let Some(trace) = &mut self.trace {
            trace.append(notice.as_slice(), &self.inputs.catalog);
        }
        self.inputs.outbox.notice(text);
        self.close(EndReason::Fault, time);
        locked(&self.progress).ended = Some(EndReason::Fault);
    }

    /// Begins a file with the open waits.
    fn restate(&mut self) -> Option<()> {
        let (events, trace) = (
            self.open_waits.for_file(self.watermark),
            self.trace.as_mut()?,
        );
        let appended = trace.append_many(&events, self.watermark, &self.inputs.catalog);
        let bytes = trace.file.bytes_written();
        // If they left it little room, one file would follow another with nothing else in it.
        let is_crowded = !matches!(self.output.after_flush(2 * bytes), Room::Enough);
        self.uncounted_bytes = if is_crowded { bytes } else { 0 };
        locked(&self.progress).lost_events += lost_among(&events);
        self.checked(appended)
    }

    fn finish_reset(&mut self) {
        self.flush();
        let (catalog, waits) = (&self.inputs.catalog, &self.open_waits);
        let (stacks, owners) = waits.references();
        catalog.finish_reset(&stacks, |id| waits.has(id) || owners.contains(&id));
        self.resetting_since = None;
        if let Some(trace) = &mut self.trace {
            trace.next_epoch();
            trace.append(&waits.for_epoch(self.watermark), catalog);
        }
        self.append(&[Event {
            time: clock::now(),
            thread: None,
            kind: EventKind::MetadataReset,
        }]);
    }

    fn close(&mut self, reason: EndReason, end: Nanos) -> Option<()> {
        self.list_last_code()?;
        self.make_room(0)?;
        let mut trace = self.trace.take()?;
        trace.append(
            &[Event {
                time: end,
                thread: None,
                kind: self.inputs.outbox.cost(),
            }],
            &self.inputs.catalog,
        );
        let finished = trace.finish(reason, end, &self.inputs.catalog);
        let bytes = std::fs::metadata(self.output.current_path()).map_or(0, |file| file.len());
        self.account(finished.is_ok(), bytes);
        self.checked(finished)
    }

    fn snapshot(&self, file: File, samples: &[Event]) -> io::Result<()> {
        let (mut events, now) = (self.open_waits.for_file(self.inputs.start), clock::now());
        let start = events
            .iter()
            .chain(samples)
            .map(|event| event.time)
            .fold(now, Nanos::min);
        events.extend(samples);
        events.sort_by_key(|event| event.time);
        events.push(Event {
            time: now,
            thread: None,
            kind: EventKind::MonitorDump,
        });
        let mut trace = Trace::new(
            file,
            &Header {
                recording: self.header.recording ^ now.0,
                part: 0,
                ..self.header.clone()
            },
            start,
        )?;
        trace.append_many(&events, now, &self.inputs.catalog)?;
        trace.finish(EndReason::Stopped, now, &self.inputs.catalog)
    }
}
