//! Writes a trace. In the agent this runs on the writer thread only.

mod block;

use std::collections::VecDeque;
use std::io::{self, Write};

use rustc_hash::FxHashMap;

use self::block::BlockBuilder;
use crate::wire::chunk::{self, ChunkHead, ChunkType, End};
use crate::wire::compression::Packer;
use crate::wire::definition;
use crate::{CodeList, Definition, EndReason, Event, Header, Nanos};

/// A definitions chunk is closed at this size. Even with the largest record on top of that, it is
/// within the limit.
const DEFINITIONS_CHUNK_BYTES: usize = 256 << 10;

/// Writes one trace file. Only [`new`](Self::new), [`list_code`](Self::list_code),
/// [`flush`](Self::flush) and [`finish`](Self::finish) do I/O, with one `write_all` for each chunk.
pub struct TraceWriter<W: Write> {
    out: W,
    packer: Packer,
    definitions: VecDeque<Vec<u8>>,
    events: BlockBuilder,
    sequence: u32,
    epoch: u32,
    watermark: Nanos,
    latest: Nanos,
    bytes_written: u64,
}

impl<W: Write> TraceWriter<W> {
    /// Starts a file by writing its header.
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        let mut writer = Self {
            out,
            packer: Packer::new()?,
            definitions: VecDeque::new(),
            events: BlockBuilder::default(),
            sequence: 0,
            epoch: 0,
            watermark: Nanos(0),
            latest: Nanos(0),
            bytes_written: 0,
        };
        let program = definition::clip(&header.program).to_owned();
        let json = serde_json::to_vec(&Header {
            program,
            ..header.clone()
        })?;
        let mut bytes = chunk::preamble();
        writer.frame(ChunkType::HEADER, true, &json, &mut bytes);
        writer.write(&bytes)?;
        writer.out.flush()?;
        Ok(writer)
    }

    /// Says what an id stands for, at any time before the flush that writes its first use in this
    /// epoch. Names and stacks are cut to the [`limits`](crate::limits).
    pub fn define(&mut self, definition: &Definition) {
        match self.definitions.back_mut() {
            Some(open) if open.len() < DEFINITIONS_CHUNK_BYTES => {
                definition::encode(definition, open)
            }
            _ => {
                let mut records = Vec::new();
                definition::encode(definition, &mut records);
                self.definitions.push_back(records);
            }
        }
    }

    /// Adds a run of events; one that is in time order is fastest. If a thread's time goes
    /// backwards within the run, its order wins, and the event gets the time of the one before.
    pub fn append(&mut self, events: &[Event]) {
        if events.is_sorted_by_key(|event| event.time) {
            self.events.add(events);
        } else {
            self.events.add(&in_time_order(events));
        }
    }

    /// Writes a list of loaded classes at once.
    pub fn list_code(&mut self, list: &CodeList) -> io::Result<()> {
        self.write_chunk(ChunkType::CODE, false, &list.0)
    }

    /// The memory held by what the next flush will write. On disk it takes less.
    pub fn pending_bytes(&self) -> usize {
        self.events.len() + self.definitions.iter().map(Vec::len).sum::<usize>()
    }

    /// Writes all that is pending, and promises that no later event is earlier than `watermark`.
    ///
    /// After an error the writer can go on. It has dropped the events that it could not write,
    /// which a reader will notice, and kept the definitions.
    pub fn flush(&mut self, watermark: Nanos) -> io::Result<()> {
        let blocks = self.events.take();
        let latest = blocks
            .iter()
            .map(|block| block.latest)
            .fold(self.latest, Nanos::max);
        let result = self.write_pending(&blocks, watermark);
        self.latest = latest;
        result.and_then(|()| self.out.flush())
    }

    /// Call right after a flush. Later chunks must define again every id that they use.
    pub fn next_epoch(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// Writes all that is pending and then the file's end.
    pub fn finish(mut self, reason: EndReason, end: Nanos) -> io::Result<W> {
        if self.pending_bytes() > 0 {
            // The next file of a rolled recording may still bring events from before `end`.
            self.flush(self.watermark)?;
        }
        let json = serde_json::to_vec(&End {
            reason,
            end_ns: end.0,
        })?;
        self.write_chunk(ChunkType::END, true, &json)?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// The file's size so far.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    fn write_pending(&mut self, blocks: &[block::Block], watermark: Nanos) -> io::Result<()> {
        let mut payload = Vec::new();
        while let Some(records) = self.definitions.front() {
            payload.clear();
            self.packer.pack(&[records], &mut payload)?;
            self.write_chunk(ChunkType::DEFINITIONS, false, &payload)?;
            self.definitions.pop_front();
        }
        // An idle flush is one chunk with no payload.
        for index in 0..blocks.len().max(1) {
            payload.clear();
            let mut latest = self.latest;
            if let Some(block) = blocks.get(index) {
                block.encode(&mut self.packer, &mut payload)?;
                latest = latest.max(block.latest);
            }
            let ends_flush = index + 1 >= blocks.len();
            if ends_flush {
                self.watermark = self.watermark.max(watermark);
            }
            self.write_chunk(ChunkType::EVENTS, ends_flush, &payload)?;
            self.latest = latest;
        }
        Ok(())
    }

    fn write_chunk(
        &mut self,
        chunk_type: ChunkType,
        ends_flush: bool,
        payload: &[u8],
    ) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(chunk::HEAD_LEN + payload.len());
        self.frame(chunk_type, ends_flush, payload, &mut bytes);
        self.write(&bytes)
    }

    fn frame(
        &mut self,
        chunk_type: ChunkType,
        ends_flush: bool,
        payload: &[u8],
        out: &mut Vec<u8>,
    ) {
        let head = ChunkHead {
            chunk_type,
            ends_flush,
            sequence: self.sequence,
            epoch: self.epoch,
            watermark: self.watermark,
            latest: self.latest,
            payload_len: payload.len() as u32,
            payload_crc: crc32fast::hash(payload),
        };
        head.encode(out);
        out.extend(payload);
        self.sequence = self.sequence.wrapping_add(1);
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)?;
        self.bytes_written += bytes.len() as u64;
        Ok(())
    }
}

/// Sorts by time without changing the order within any thread.
fn in_time_order(events: &[Event]) -> Vec<Event> {
    let mut events = events.to_vec();
    let mut last_times = FxHashMap::default();
    for event in &mut events {
        if let Some(thread) = event.thread {
            let last = last_times.entry(thread).or_insert(event.time);
            *last = event.time.max(*last);
            event.time = *last;
        }
    }
    events.sort_by_key(|event| event.time);
    events
}
