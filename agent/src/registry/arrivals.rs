//! The classes that have been loaded and are not yet listed in the trace.
//!
//! A thread that loads one only leaves a weak reference here. The controller asks for the names.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender, unbounded};
use jni_bridge::{Jni, Obj, Weak};

/// More classes than the largest servers have when we attach, in 2 MiB.
const MOST_WAITING: usize = 1 << 17;

pub struct Arrivals {
    queue: (Sender<Weak>, Receiver<Weak>),
    has_refused: AtomicBool,
}

impl Arrivals {
    pub fn new() -> Self {
        Self {
            queue: unbounded(),
            has_refused: AtomicBool::new(false),
        }
    }

    pub fn add(&self, jni: Jni<'_>, class: Obj<'_>) {
        let has_room = self.queue.0.len() < MOST_WAITING;
        let weak = has_room.then(|| Weak::new(jni, class).ok()).flatten();
        if weak.is_none_or(|weak| self.queue.0.send(weak).is_err()) {
            self.has_refused.store(true, Relaxed);
        }
    }

    pub fn take(&self) -> Option<Weak> {
        self.queue.1.try_recv().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.1.is_empty()
    }

    /// Whether a class found no room.
    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Relaxed)
    }
}
