//! What the probes, the sampler, the keeper and the writer share during one recording.
//!
//! It holds JNI references, so the keeper sees to it that it is the last owner.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use evtrace_control::options::{Group, Options};
use evtrace_format::{EventKind, Nanos};

use crate::buffers::Pool;
use crate::catalog::{Catalog, ClassIndex};
use crate::deferred::Deferred;
use crate::engines::Engines;
use crate::inherited::Inherited;
use crate::jvm::{Java, Jvm};
use crate::locks::Locks;
use crate::probe::{self, Slots};
use crate::sampler::Inbox;
use crate::threads::ThreadTable;
use crate::{clock, fault};

/// A panic stops the recording, and what it leaves behind is still fit to be closed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Recording {
    /// Tells this recording from the earlier ones of the process.
    pub serial: u64,
    pub start: Nanos,
    pub options: Options,
    pub jvm: &'static Jvm,
    pub java: &'static Java,
    pub engines: Engines,

    pub slots: Slots,
    pub pool: Pool,
    pub catalog: Catalog,
    pub classes: ClassIndex,
    pub threads: ThreadTable,
    pub locks: Locks,
    pub inherited: Inherited,
    pub deferred: Deferred,
    pub sampler: Inbox,

    /// Cleared for good if the raw frame key is ever caught giving a wrong stack.
    pub trusts_frame_key: AtomicBool,
    /// One hit in this many, a power of two, is compared with `GetStackTrace`.
    pub hits_per_check: u64,
    /// Set once every `Object.wait` is announced, so that an unannounced one can be told apart.
    pub hears_waits: AtomicBool,
    /// The keeper has recorded all that it will from before this time.
    pub settled: AtomicU64,
    /// Processor time of the agent's threads.
    pub background_ns: AtomicU64,
    pub notices: Mutex<Vec<String>>,
}

impl Recording {
    pub fn new(jvm: &'static Jvm, java: &'static Java, options: Options, engines: Engines) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        // The last quarter is for the JVM's own events.
        let share = options.memory as usize / 8 * 3;
        let start = clock::now();
        Self {
            serial: SERIAL.fetch_add(1, Relaxed),
            start,
            options,
            jvm,
            java,
            engines,
            slots: Slots::new(),
            pool: Pool::new(share),
            catalog: Catalog::new(share),
            classes: ClassIndex::new(),
            threads: ThreadTable::default(),
            locks: Locks::default(),
            inherited: Inherited::default(),
            deferred: Deferred::new(),
            sampler: Inbox::new(),
            trusts_frame_key: AtomicBool::new(true),
            hits_per_check: if std::env::var_os("EVTRACE_CHECK_STACKS").is_some() {
                1
            } else {
                1024
            },
            hears_waits: AtomicBool::new(false),
            settled: AtomicU64::new(start.0),
            background_ns: AtomicU64::new(0),
            notices: Mutex::default(),
        }
    }

    #[inline]
    pub fn records(&self, group: Group) -> bool {
        self.options.groups.has(group)
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.options.depth as usize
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

    /// The agent's account of itself.
    pub fn cost(&self) -> EventKind {
        let probe::Counts {
            probe_ns,
            stack_hits,
            stack_misses,
        } = self.slots.counts();
        EventKind::AgentCost {
            background: Nanos(self.background_ns.load(Relaxed)),
            probes: Nanos(probe_ns),
            stack_hits,
            stack_misses,
        }
    }
}
