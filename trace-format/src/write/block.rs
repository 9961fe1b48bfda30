//! Builds the payload of an events chunk.
//!
//! ```text
//! u32 events   delta bits 0-7, a byte per event   compressed:
//!     delta bits 8-15   delta bits 16-23   record index bits 0-7   record index bits 8-15
//!     run count, then each run's length and start   records
//! ```
//!
//! Contention repeats itself, so an event is only a time and the index of a record. Each byte of
//! the two has a column of its own, where it stands among its like and compresses best. The
//! lowest byte of a time is noise, and is stored as it is.

use std::io;

use rustc_hash::FxHashMap;

use crate::wire::compression::Packer;
use crate::wire::event::{EventRecord, MAX_DELTA};
use crate::wire::record::put;
use crate::{Event, Nanos, limits};

/// Keeps the table of records in the processor's cache, and the agent's memory small.
const MAX_RECORDS: usize = 3584;
/// With fewer events, a frame for each column costs more than it saves.
const MIN_EVENTS_FOR_COLUMNS: usize = 256;

/// The events of one chunk, not yet compressed.
#[derive(Default)]
pub(super) struct Block {
    /// Three bytes of time delta and two of record index, least significant first.
    events: Vec<[u8; 5]>,
    runs: Vec<u8>,
    run_count: u32,
    records: Vec<u8>,
    pub latest: Nanos,
}

impl Block {
    pub fn len(&self) -> usize {
        self.events.as_flattened().len() + self.runs.len() + self.records.len()
    }

    pub fn encode(&self, packer: &mut Packer, out: &mut Vec<u8>) -> io::Result<()> {
        let count = self.events.len();
        let column = |byte: usize| self.events.iter().map(move |event| event[byte]);
        out.extend((count as u32).to_le_bytes());
        out.extend(column(0));

        let mut rest = Vec::with_capacity(self.len());
        for byte in 1..5 {
            rest.extend(column(byte));
        }
        put(&mut rest, self.run_count);
        rest.extend(&self.runs);
        rest.extend(&self.records);
        if count < MIN_EVENTS_FOR_COLUMNS {
            return packer.pack(&[&rest], out);
        }
        let (columns, tables) = rest.split_at(4 * count);
        let parts: Vec<&[u8]> = columns.chunks(count).chain([tables]).collect();
        packer.pack(&parts, out)
    }
}

/// Sorts events into blocks.
#[derive(Default)]
pub(super) struct BlockBuilder {
    full: Vec<Block>,
    full_bytes: usize,
    open: Block,
    indexes: FxHashMap<EventRecord, u16>,
    last_run_start: u64,
}

impl BlockBuilder {
    /// Adds events that are in time order.
    pub fn add(&mut self, mut events: &[Event]) {
        while !events.is_empty() {
            if self.open.events.len() == limits::CHUNK_EVENTS || self.indexes.len() == MAX_RECORDS {
                self.seal();
            }
            events = &events[self.add_run(events)..];
        }
    }

    /// Adds as many events as one run can take, at least one, and returns their number.
    fn add_run(&mut self, events: &[Event]) -> usize {
        let block = &mut self.open;
        let before = block.events.len();
        let start = events[0].time.0;
        let mut time = start;
        for event in events.iter().take(limits::CHUNK_EVENTS - before) {
            let delta = event.time.0 - time;
            if delta > MAX_DELTA || self.indexes.len() == MAX_RECORDS {
                break;
            }
            time = event.time.0;
            let record = EventRecord {
                thread: event.thread,
                kind: event.kind,
            };
            let index = self.indexes.get(&record).copied().unwrap_or_else(|| {
                let index = self.indexes.len() as u16;
                self.indexes.insert(record, index);
                record.encode(&mut block.records);
                index
            });
            let [a, b, c, d, e, ..] = (delta | u64::from(index) << 24).to_le_bytes();
            block.events.push([a, b, c, d, e]);
        }
        let added = block.events.len() - before;
        put(
            &mut block.runs,
            (added as u32, start.wrapping_sub(self.last_run_start) as i64),
        );
        block.run_count += 1;
        block.latest = block.latest.max(Nanos(time));
        self.last_run_start = start;
        added
    }

    fn seal(&mut self) {
        self.full_bytes += self.open.len();
        self.full.push(std::mem::take(&mut self.open));
        self.indexes.clear();
        self.last_run_start = 0;
    }

    pub fn len(&self) -> usize {
        self.full_bytes + self.open.len()
    }

    pub fn take(&mut self) -> Vec<Block> {
        if !self.open.events.is_empty() {
            self.seal();
        }
        self.full_bytes = 0;
        std::mem::take(&mut self.full)
    }
}
