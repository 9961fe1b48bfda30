//! All that is on its way to the writer during one recording: events, notices and the agent's
//! account of its own cost. Any thread may add to it.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use evtrace_format::{EventKind, Nanos};

use super::Pool;
use super::slots::Slots;
use crate::clock::OwnTime;
use crate::fault;
use crate::sync::locked;

pub struct Outbox {
    pub pool: Pool,
    pub slots: Slots,
    notices: Mutex<Vec<String>>,
    settled: AtomicU64,
    background_ns: AtomicU64,
}

impl Outbox {
    /// An outbox with at most `bytes` of buffers.
    pub fn new(bytes: usize, start: Nanos) -> Self {
        Self {
            pool: Pool::new(bytes),
            slots: Slots::new(),
            notices: Mutex::default(),
            settled: AtomicU64::new(start.0),
            background_ns: AtomicU64::new(0),
        }
    }

    /// Tells of something that limits the answer: on stderr, in the trace and in `status`. Once only.
    pub fn notice(&self, text: String) {
        let mut notices = locked(&self.notices);
        if !notices.contains(&text) {
            notices.push(text.clone());
            // Stderr may be a pipe that nobody reads, and the writer needs this lock.
            drop(notices);
            fault::say(&text);
        }
    }

    /// The notices so far, without the first `skipped`.
    pub fn notices(&self, skipped: usize) -> Vec<String> {
        locked(&self.notices)[skipped..].to_vec()
    }

    /// Promises that the controller has recorded all that it will from before `time`.
    pub fn settle(&self, time: Nanos) {
        self.settled.store(time.0, SeqCst);
    }

    pub fn settled(&self) -> Nanos {
        Nanos(self.settled.load(SeqCst))
    }

    /// Counts what one of the agent's threads has used since its last call.
    pub fn charge(&self, time: &mut OwnTime) {
        self.background_ns.fetch_add(time.lap(), Relaxed);
    }

    /// Processor time of the agent's threads.
    pub fn background(&self) -> Nanos {
        Nanos(self.background_ns.load(Relaxed))
    }

    /// The agent's account of itself.
    pub fn cost(&self) -> EventKind {
        let counts = self.slots.counts();
        EventKind::AgentCost {
            background: self.background(),
            probes: Nanos(counts.probe_ns),
            stack_hits: counts.stack_hits,
            stack_misses: counts.stack_misses,
        }
    }
}
