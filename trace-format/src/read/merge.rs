//! Merges runs into one stream in time order.
//!
//! A run waits aside until its first event is due. So the heap that every event passes through
//! is only as large as the number of runs that overlap, which is about the number of busy threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use super::block::{Block, Run};
use super::ties;
use crate::{Event, Nanos, limits};

/// Events merged at a time: few enough to stay in the processor's cache.
const BATCH: usize = 512;
/// A batch grows to keep equal times together, but not beyond this.
const MAX_BATCH: usize = 16 * BATCH;

/// A run's next time, the order of its arrival and its slot, packed so that one comparison orders
/// two runs. Arrival breaks ties, which keeps the order of a thread's events across its runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(u128);

impl Key {
    /// Room for more runs than fit in [`limits::REORDER_BYTES`].
    const SLOT_BITS: u32 = 22;

    fn new(time: u64, arrival: u64, slot: usize) -> Self {
        Self((arrival << Self::SLOT_BITS | slot as u64).into()).at(time)
    }

    fn at(self, time: u64) -> Self {
        Self(u128::from(time) << 64 | u128::from(self.0 as u64))
    }

    fn time(self) -> u64 {
        (self.0 >> 64) as u64
    }

    fn slot(self) -> usize {
        self.0 as usize & ((1 << Self::SLOT_BITS) - 1)
    }
}

struct Cursor {
    block: Arc<Block>,
    position: u32,
    end: u32,
}

const RUN_BYTES: usize = size_of::<Cursor>() + size_of::<Key>() + size_of::<usize>();

#[derive(Default)]
pub(super) struct Merge {
    waiting: BinaryHeap<Reverse<Key>>,
    active: BinaryHeap<Reverse<Key>>,
    slots: Vec<Option<Cursor>>,
    free_slots: Vec<usize>,
    arrivals: u64,
    memory: usize,
    /// The time of the last event given out. A later one that is earlier is moved up to it.
    pub now: u64,
}

impl Merge {
    pub fn add(&mut self, block: Block, runs: &[Run]) {
        self.memory += block.memory() + runs.len() * RUN_BYTES;
        let block = Arc::new(block);
        for run in runs {
            let slot = self.free_slots.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() - 1
            });
            self.slots[slot] = Some(Cursor {
                block: Arc::clone(&block),
                position: run.start,
                end: run.end,
            });
            self.arrivals += 1;
            self.waiting
                .push(Reverse(Key::new(run.time, self.arrivals, slot)));
        }
    }

    /// Appends to `batch` the next events before `watermark`, or with any if there is
    /// none or too many wait. Returns false if no event is due.
    pub fn fill(&mut self, batch: &mut Vec<Event>, watermark: Option<u64>) -> bool {
        let watermark = watermark.filter(|_| self.memory <= limits::REORDER_BYTES);
        let (first, mut taken) = (batch.len(), 0);
        let mut has_ties = false;
        while let Some(time) = self.next_time() {
            let is_tie = time <= self.now;
            if watermark.is_some_and(|watermark| time >= watermark)
                || taken >= if is_tie { MAX_BATCH } else { BATCH }
            {
                break;
            }
            has_ties |= is_tie;
            self.now = self.now.max(time);
            self.take_next(batch);
            taken += 1;
        }
        if has_ties {
            ties::releases_first(&mut batch[first..]);
        }
        taken > 0
    }

    /// Brings the run with the earliest event to the top of `active`.
    #[inline]
    fn next_time(&mut self) -> Option<u64> {
        if let Some(&due) = self.waiting.peek()
            && self.active.peek().is_none_or(|top| due.0 < top.0)
        {
            self.waiting.pop();
            self.active.push(due);
        }
        self.active.peek().map(|top| top.0.time())
    }

    #[inline]
    fn take_next(&mut self, batch: &mut Vec<Event>) {
        let Some(mut top) = self.active.peek_mut() else {
            return;
        };
        let key = top.0;
        let slot = &mut self.slots[key.slot()];
        let cursor = slot.as_mut().expect("a key's slot is in use");
        if let Some(event) = cursor.block.event(cursor.position) {
            // Copied whole and then stamped: put together from its fields, it stalls the processor.
            let index = batch.len();
            batch.extend_from_slice(std::slice::from_ref(event));
            batch[index].time = Nanos(self.now);
        }
        cursor.position += 1;
        if cursor.position < cursor.end {
            top.0 = key.at(key
                .time()
                .saturating_add(cursor.block.delta(cursor.position)));
            return;
        }
        PeekMut::pop(top);
        let last_user = slot.take().and_then(|cursor| Arc::into_inner(cursor.block));
        self.memory -= RUN_BYTES + last_user.map_or(0, |block| block.memory());
        self.free_slots.push(key.slot());
    }
}
