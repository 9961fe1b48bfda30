//! The open waits that began before the recording did.
//!
//! No probe saw their beginning, and a park's end goes unseen too. So each is ended by whichever
//! comes first: its thread's next probe, an unpark, or the controller's next look.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use evtrace_format::{EventKind, LockId, ThreadId};
use jni_bridge::ThreadState;

use super::Context;
use crate::registry::Registry;
use crate::registry::locks::Lock;
use crate::registry::threads::Phase;
use crate::sync::Map;

#[derive(Clone)]
pub enum Wait {
    Park(Option<Arc<Lock>>),
    Enter(LockId),
    Notification(LockId),
    Initialization(Arc<Lock>),
}

impl Wait {
    pub fn goes_on(&self, registry: &Registry, state: ThreadState) -> bool {
        match self {
            Self::Park(_) => state.is_parked(),
            Self::Enter(_) => state.is_blocked(),
            Self::Notification(_) => state.is_in_object_wait(),
            // The thread counts as runnable.
            Self::Initialization(lock) => registry.initializer_of(lock).is_some(),
        }
    }
}

/// Counts waits by the low bits of their threads' ids. Some threads of every JVM wait for ever, and
/// this keeps the probes of nearly all others out of the tables.
#[derive(Default)]
struct Counts([[AtomicU32; 32]; 32]);

impl Counts {
    #[inline]
    fn of(&self, thread: ThreadId) -> &AtomicU32 {
        let all = self.0.as_flattened();
        &all[thread.get() as usize % all.len()]
    }
}

#[derive(Default)]
pub struct PriorWaits {
    waits: Map<ThreadId, Wait>,
    /// Those of virtual threads, which are too many to go through as a whole.
    virtuals: Map<ThreadId, Wait>,
    counts: Counts,
}

impl PriorWaits {
    #[inline]
    pub fn end(&self, context: &mut Context<'_>, thread: ThreadId) {
        self.end_if(context, thread, |_| true);
    }

    #[inline]
    pub fn end_park(&self, context: &mut Context<'_>, thread: ThreadId) {
        self.end_if(context, thread, |wait| matches!(wait, Wait::Park(_)));
    }

    #[inline]
    fn end_if(&self, context: &mut Context<'_>, thread: ThreadId, test: impl Fn(&Wait) -> bool) {
        if self.counts.of(thread).load(SeqCst) == 0 {
            return;
        }
        let mut tables = [&self.waits, &self.virtuals].into_iter();
        let table = tables.find(|table| table.contains_key(&thread));
        let Some((_, wait)) = table.and_then(|it| it.remove_if(&thread, |_, wait| test(wait)))
        else {
            return;
        };
        self.counts.of(thread).fetch_sub(1, SeqCst);
        let kind = match wait {
            Wait::Park(lock) => {
                lock.inspect(|lock| lock.end_wait());
                EventKind::ParkEnd {
                    interrupted: false,
                    owned: false,
                }
            }
            Wait::Initialization(lock) => {
                lock.end_wait();
                EventKind::MonitorWaited {
                    lock: lock.id,
                    timed_out: false,
                }
            }
            Wait::Enter(lock) => EventKind::MonitorEntered { lock, slept: None },
            Wait::Notification(lock) => EventKind::MonitorWaited {
                lock,
                timed_out: false,
            },
        };
        let time = context.now();
        context.record(time, thread, kind);
    }

    pub fn begin(&self, context: &mut Context<'_>, thread: ThreadId, wait: Wait, kind: EventKind) {
        self.counts.of(thread).fetch_add(1, SeqCst);
        self.waits.insert(thread, wait);
        // At the very start, so that it precedes whatever the thread has recorded meanwhile.
        context.record(context.recording.start(), thread, kind);
    }

    /// Call once its beginning is recorded.
    pub fn add_virtual(&self, thread: ThreadId, wait: Wait) {
        if self.virtuals.insert(thread, wait).is_none() {
            self.counts.of(thread).fetch_add(1, SeqCst);
        }
    }

    pub fn has_virtual(&self, thread: ThreadId) -> bool {
        self.virtuals.contains_key(&thread)
    }

    /// What the thread is waiting in, if it has been since before the recording.
    pub fn phase(&self, thread: ThreadId) -> Option<Phase> {
        (self.counts.of(thread).load(SeqCst) > 0).then_some(())?;
        Some(match *self.waits.get(&thread)? {
            Wait::Park(_) => Phase::Parked,
            _ => Phase::Waiting,
        })
    }

    pub fn all(&self) -> Vec<(ThreadId, Wait)> {
        self.waits
            .iter()
            .map(|entry| (*entry.key(), entry.value().clone()))
            .collect()
    }
}
