//! The threads that have had to wait for a monitor, and so are the likeliest to spin for one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use evtrace_format::ThreadId;
use evtrace_hotspot::{CurrentThread, SpinField};

/// A thread may displace another. Among this many, blocking outweighs all spinning.
const PLACES: usize = 128;

pub struct Contenders {
    ids: [AtomicU64; PLACES],
    pub field: SpinField,
}

impl Default for Contenders {
    fn default() -> Self {
        Self {
            ids: [const { AtomicU64::new(0) }; PLACES],
            field: SpinField::default(),
        }
    }
}

impl Contenders {
    /// The calling platform thread is about to block on a monitor.
    #[inline]
    pub fn add(&self, id: ThreadId, thread: CurrentThread<'_>) {
        self.field.learn(thread);
        let place = &self.ids[id.get() as usize % PLACES];
        if place.load(Relaxed) != id.get() {
            place.store(id.get(), Relaxed);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = ThreadId> {
        (self.ids.iter()).filter_map(|id| ThreadId::new(id.load(Relaxed)))
    }
}
