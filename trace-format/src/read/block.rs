//! Decodes the payload of an events chunk; `write/block.rs` draws its layout.

use crate::limits::{self, Limit};
use crate::wire::Invalid;
use crate::wire::compression::Unpacker;
use crate::wire::event::EventRecord;
use crate::wire::record::{take, take_record};
use crate::{Event, Nanos};

/// The events of one chunk, still in their compact form.
pub(super) struct Block {
    /// Three bytes of time delta and two of record index, least significant first.
    events: Vec<[u8; 5]>,
    /// Events without their times; `None` for a record that this build does not know.
    pub records: Vec<Option<Event>>,
}

/// Events of a block that are in time order.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The time of the first.
    pub time: u64,
    pub start: u32,
    pub end: u32,
}

impl Block {
    /// Every index in the result is in range.
    pub fn decode(payload: &[u8], unpacker: &mut Unpacker) -> Result<(Self, Vec<Run>), Invalid> {
        let (count, payload) = payload.split_first_chunk().ok_or(Invalid::Malformed)?;
        let count = u32::from_le_bytes(*count) as usize;
        if count > limits::CHUNK_EVENTS {
            return Err(Limit::Chunk.into());
        }
        let (low, packed) = payload.split_at_checked(count).ok_or(Invalid::Malformed)?;
        let unpacked = unpacker.unpack(packed)?;
        let mut rest = unpacked.as_slice();
        let mut column = || rest.split_off(..count).ok_or(Invalid::Malformed);
        let (middle, high, index_low, index_high) = (column()?, column()?, column()?, column()?);
        let events = (0..count)
            .map(|i| [low[i], middle[i], high[i], index_low[i], index_high[i]])
            .collect();
        let runs = decode_runs(&mut rest, count as u32)?;

        let mut records = Vec::new();
        while !rest.is_empty() && records.len() < count {
            // A known type that does not decode has a value that a later version added.
            let record = EventRecord::decode(take_record(&mut rest)?).unwrap_or(None);
            records.push(record.map(|EventRecord { thread, kind }| Event {
                time: Nanos(0),
                thread,
                kind,
            }));
        }
        let indexes = index_low.iter().zip(index_high);
        let highest = indexes
            .map(|(&low, &high)| u16::from_le_bytes([low, high]))
            .max();
        if highest.is_none_or(|index| usize::from(index) >= records.len()) {
            return Err(Invalid::Malformed);
        }
        Ok((Self { events, records }, runs))
    }

    pub fn single(event: Event) -> (Self, Vec<Run>) {
        let block = Self {
            events: vec![[0; 5]],
            records: vec![Some(event)],
        };
        (
            block,
            vec![Run {
                time: event.time.0,
                start: 0,
                end: 1,
            }],
        )
    }

    /// The time from the run's previous event to the one at `position`.
    #[inline]
    pub fn delta(&self, position: u32) -> u64 {
        let [low, middle, high, ..] = self.events[position as usize];
        u32::from_le_bytes([low, middle, high, 0]).into()
    }

    /// The event at `position`, but for its time.
    #[inline]
    pub fn event(&self, position: u32) -> Option<&Event> {
        let [.., low, high] = self.events[position as usize];
        self.records[usize::from(u16::from_le_bytes([low, high]))].as_ref()
    }

    pub fn end_time(&self, run: &Run) -> Nanos {
        let span: u64 = (run.start + 1..run.end)
            .map(|position| self.delta(position))
            .sum();
        Nanos(run.time.saturating_add(span))
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + size_of_val(self.events.as_slice())
            + self.records.capacity() * size_of::<Event>()
    }
}

fn decode_runs(bytes: &mut &[u8], events: u32) -> Result<Vec<Run>, Invalid> {
    let mut runs = Vec::new();
    let (mut time, mut start) = (0u64, 0);
    for _ in 0..take::<u32>(bytes)? {
        let (len, step): (u32, i64) = take(bytes)?;
        if len == 0 || len > events - start {
            return Err(Invalid::Malformed);
        }
        time = time.wrapping_add_signed(step);
        runs.push(Run {
            time,
            start,
            end: start + len,
        });
        start += len;
    }
    if start == events {
        Ok(runs)
    } else {
        Err(Invalid::Malformed)
    }
}
