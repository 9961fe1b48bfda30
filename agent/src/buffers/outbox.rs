//! All that is on its way to the writer during one recording: events, notices, loaded code and the agent's
//! account of its own cost. Any thread may add to it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

use evtrace_format::{CodeList, EventKind, Nanos};

use super::Pool;
use super::slots::Slots;
use crate::clock::OwnTime;
use crate::fault;
use crate::sync::locked;

#[derive(Clone, PartialEq)]
pub struct Notice {
    pub text: String,
    /// The mechanism whose failure it tells of.
    pub failed: Option<&'static str>,
}

pub struct Outbox {
    pub pool: Pool,
    pub slots: Slots,
    notices: Mutex<Vec<Notice>>,
    code: Mutex<Vec<Arc<CodeList>>>,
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
            code: Mutex::default(),
            settled: AtomicU64::new(start.0),
            background_ns: AtomicU64::new(0),
        }
    }

    /// Tells of something that limits the answer: on stderr, in the trace and in `status`. Once only.
    pub fn notice(&self, text: String) {
        self.tell(Notice { text, failed: None });
    }

    /// The same for a mechanism that has failed, which the trace then has as off.
    pub fn switch_off(&self, mechanism: &'static str, text: String) {
        self.tell(Notice {
            text,
            failed: Some(mechanism),
        });
    }

    fn tell(&self, notice: Notice) {
        let mut notices = locked(&self.notices);
        if !notices.contains(&notice) {
            notices.push(notice.clone());
            // Stderr may be a pipe that nobody reads, and the writer needs this lock.
            drop(notices);
            fault::say(&notice.text);
        }
    }

    /// The notices so far, without the first `skipped`.
    pub fn notices(&self, skipped: usize) -> Vec<Notice> {
        locked(&self.notices)[skipped..].to_vec()
    }

    /// Adds to what every file says was loaded.
    pub fn add_code(&self, list: CodeList) {
        locked(&self.code).push(Arc::new(list));
    }

    /// The lists so far, without the first `skipped`.
    pub fn code(&self, skipped: usize) -> Vec<Arc<CodeList>> {
        locked(&self.code)[skipped..].to_vec()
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
