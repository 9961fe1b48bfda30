//! One open trace file, and the ids that it has defined.

use std::fs::File;
use std::io;

use evtrace_format::{EndReason, Event, Header, Nanos, TraceWriter};

use super::definitions::Defined;
use crate::clock;
use crate::registry::catalog::Catalog;

pub struct Trace {
    pub file: TraceWriter<File>,
    defined: Defined,
}

impl Trace {
    /// Begins a file at `start`.
    pub fn new(file: File, header: &Header, start: Nanos) -> io::Result<Self> {
        let header = Header {
            start_ns: start.0,
            start_unix_ns: clock::unix_ns(start),
            ..header.clone()
        };
        Ok(Self {
            file: TraceWriter::new(file, &header)?,
            defined: Defined::new(),
        })
    }

    pub fn append(&mut self, events: &[Event], catalog: &Catalog) {
        events
            .iter()
            .for_each(|event| self.defined.cover(event, catalog, &mut self.file));
        self.file.append(events);
    }

    /// Appends any number of events that are in the order of time, and writes them out as they
    /// mount up. Nothing that is appended afterwards is earlier than `watermark`.
    pub fn append_many(
        &mut self,
        events: &[Event],
        watermark: Nanos,
        catalog: &Catalog,
    ) -> io::Result<()> {
        const RUN: usize = 4096;
        for run in events.chunks(RUN) {
            self.append(run, catalog);
            if events.len() > RUN {
                self.flush(watermark.min(run[run.len() - 1].time), catalog)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, watermark: Nanos, catalog: &Catalog) -> io::Result<()> {
        self.defined.cover_nameless(catalog, &mut self.file);
        self.file.flush(watermark)
    }

    /// Call right after a flush.
    pub fn next_epoch(&mut self) {
        self.file.next_epoch();
        self.defined = Defined::new();
    }

    pub fn finish(mut self, reason: EndReason, end: Nanos, catalog: &Catalog) -> io::Result<()> {
        self.defined.cover_nameless(catalog, &mut self.file);
        self.file.finish(reason, end).map(drop)
    }
}
