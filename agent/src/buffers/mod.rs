//! How events get from any thread to the writer: in small buffers from a bounded pool. A thread that
//! finds the pool empty drops its event and counts it, since waiting would create the contention
//! that we measure.

mod outbox;
mod slots;
mod tray;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread::Thread;

use crossbeam_channel::{Receiver, Sender, bounded};
use evtrace_format::{Event, EventKind, Nanos, ThreadId};

pub use outbox::Outbox;
pub use slots::Slot;
pub use tray::{Found, Tray};

/// Small, so that thousands of threads can each have one.
const EVENTS_PER_BUFFER: usize = 96;
const BUFFER_BYTES: usize = EVENTS_PER_BUFFER * size_of::<Event>();

pub struct Buffer {
    pub events: Vec<Event>,
}

impl Buffer {
    #[inline(always)]
    pub fn push(&mut self, event: Event) {
        self.events.push(event);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.events.len() >= EVENTS_PER_BUFFER
    }
}

pub struct Pool {
    free: (Sender<Box<Buffer>>, Receiver<Box<Buffer>>),
    full: (Sender<Box<Buffer>>, Receiver<Box<Buffer>>),
    limit: usize,
    made: AtomicUsize,
    taken: AtomicUsize,
    /// The writer is woken each time that this many buffers have been taken.
    batch: usize,
    pub writer: OnceLock<Thread>,
}

impl Pool {
    /// A pool that grows to at most `bytes`.
    pub fn new(bytes: usize) -> Self {
        let limit = (bytes / BUFFER_BYTES).clamp(8, 1 << 16);
        Self {
            free: bounded(limit),
            full: bounded(limit),
            limit,
            made: AtomicUsize::new(0),
            taken: AtomicUsize::new(0),
            batch: (limit / 8).min(128),
            writer: OnceLock::new(),
        }
    }

    /// Passes a full buffer to the writer, and returns an empty one if there is any.
    #[cold]
    pub fn exchange(&self, full: Option<Box<Buffer>>) -> Option<Box<Buffer>> {
        if let Some(full) = full {
            self.submit(full);
        }
        let make = || {
            self.made
                .fetch_update(Relaxed, Relaxed, |made| {
                    (made < self.limit).then_some(made + 1)
                })
                .ok()?;
            Some(Box::new(Buffer {
                events: Vec::with_capacity(EVENTS_PER_BUFFER),
            }))
        };
        let empty = self.free.1.try_recv().ok().or_else(make)?;
        if (self.taken.fetch_add(1, Relaxed) + 1).is_multiple_of(self.batch) {
            self.wake_writer();
        }
        Some(empty)
    }

    pub fn submit(&self, buffer: Box<Buffer>) {
        // The channel has room for every buffer that exists.
        let _ = self.full.0.try_send(buffer);
    }

    /// Whether so many buffers await the writer that a thread which can wait for it should.
    pub fn is_backed_up(&self) -> bool {
        self.full.1.len() > self.limit / 4
    }

    pub fn wake_writer(&self) {
        self.writer.get().inspect(|writer| writer.unpark());
    }

    /// The buffers submitted so far, and none that come later.
    pub fn submitted(&self) -> impl Iterator<Item = Box<Buffer>> {
        self.full.1.try_iter().take(self.full.1.len())
    }

    pub fn recycle(&self, mut buffer: Box<Buffer>) {
        buffer.events.clear();
        let _ = self.free.0.try_send(buffer);
    }

    pub fn bytes(&self) -> usize {
        self.made.load(Relaxed) * BUFFER_BYTES
    }
}

/// The events that one native thread has dropped since the writer last asked.
#[derive(Default)]
pub struct Losses {
    count: AtomicU64,
    from: AtomicU64,
    until: AtomicU64,
    /// Whose they are; 0 once they are not all one thread's.
    thread: AtomicU64,
}

impl Losses {
    #[cold]
    pub fn add(&self, event: &Event) {
        let thread = event.thread.map_or(0, ThreadId::get);
        if self.count.load(Relaxed) == 0 {
            self.from.store(event.time.0, Relaxed);
            self.thread.store(thread, Relaxed);
        } else if self.thread.load(Relaxed) != thread {
            self.thread.store(0, Relaxed);
        }
        self.until.fetch_max(event.time.0, Relaxed);
        self.count.fetch_add(1, Relaxed);
    }

    pub fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }

    /// A race with `add` can only widen the next range.
    pub fn take(&self) -> Option<Event> {
        if self.is_empty() {
            return None;
        }
        let (time, thread) = (
            Nanos(self.from.load(Relaxed)),
            ThreadId::new(self.thread.load(Relaxed)),
        );
        let count = self.count.swap(0, Relaxed);
        Some(Event {
            time,
            thread,
            kind: EventKind::Lost {
                count,
                until: Nanos(self.until.load(Relaxed)),
            },
        })
    }
}
