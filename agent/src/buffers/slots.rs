//! Each native thread's place in a recording, and the list of them all.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use evtrace_format::{Event, Nanos};

use super::{Buffer, Found, Losses, Pool, Tray};
use crate::clock;
use crate::sync::locked;

/// A count that only its own thread raises.
#[derive(Default)]
pub struct Count(AtomicU64);

impl Count {
    /// Returns the new value.
    #[inline]
    pub fn add(&self, amount: u64) -> u64 {
        let sum = self.0.load(Relaxed) + amount;
        self.0.store(sum, Relaxed);
        sum
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub probe_ns: u64,
    pub stack_hits: u64,
    pub stack_misses: u64,
}

impl Counts {
    fn plus(self, slot: &Slot) -> Self {
        Self {
            probe_ns: self.probe_ns + slot.probe_ns.0.load(Relaxed),
            stack_hits: self.stack_hits + slot.stack_hits.0.load(Relaxed),
            stack_misses: self.stack_misses + slot.stack_misses.0.load(Relaxed),
        }
    }
}

#[repr(align(64))]
pub struct Slot<S: ?Sized = dyn State> {
    pub tray: Tray<Buffer>,
    pub losses: Losses,
    /// When the writer last found the thread outside a probe.
    quiet_at: AtomicU64,
    pub probe_ns: Count,
    pub stack_hits: Count,
    pub stack_misses: Count,
    /// The recording's serial.
    pub serial: u64,
    pub state: S,
}

/// What a higher floor keeps in a thread's slot.
pub trait State: Send + Sync {
    /// Frees it, unless a probe is using it.
    fn try_clear(&self) -> bool;
}

impl<T: Send> State for Mutex<Option<T>> {
    fn try_clear(&self) -> bool {
        let state = match self.try_lock() {
            Ok(mut state) => state.take(),
            Err(TryLockError::Poisoned(state)) => state.into_inner().take(),
            Err(TryLockError::WouldBlock) => return false,
        };
        drop(state);
        true
    }
}

#[derive(Default)]
struct List {
    live: Vec<Arc<Slot>>,
    retired: Counts,
}

pub struct Slots {
    /// Application threads only send; the agent's threads take the lock.
    arrivals: (Sender<Arc<Slot>>, Receiver<Arc<Slot>>),
    list: Mutex<List>,
}

impl Slots {
    pub fn new() -> Self {
        Self {
            arrivals: unbounded(),
            list: Mutex::default(),
        }
    }

    /// A slot for the calling thread. It is retired once the thread has dropped it.
    pub fn add<S: State + 'static>(&self, serial: u64, state: S) -> Option<Arc<Slot<S>>> {
        let slot = Arc::new(Slot {
            tray: Tray::new(),
            losses: Losses::default(),
            quiet_at: AtomicU64::new(clock::now().0),
            probe_ns: Count::default(),
            stack_hits: Count::default(),
            stack_misses: Count::default(),
            serial,
            state,
        });
        self.arrivals.0.send(slot.clone()).ok()?;
        Some(slot)
    }

    /// Frees every thread's state, and waits this long for the probes that are using theirs.
    pub fn clear(&self, patience: Duration) {
        let (slots, deadline) = (
            self.with_all(|list| list.live.clone()),
            Instant::now() + patience,
        );
        for slot in slots {
            while !slot.state.try_clear() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_micros(100));
            }
        }
    }

    fn with_all<T>(&self, body: impl FnOnce(&mut List) -> T) -> T {
        let mut list = locked(&self.list);
        list.live.extend(self.arrivals.1.try_iter());
        body(&mut list)
    }

    /// Submits every thread's partly filled buffer and reports its losses. Returns a time before
    /// which no thread has anything more to record; `now` is from before the call.
    pub fn sweep(&self, now: Nanos, pool: &Pool, losses: &mut Vec<Event>) -> Nanos {
        self.with_all(|list| {
            let visit = |slot: &Arc<Slot>| {
                if let Found::Quiet(buffer) = slot.tray.collect() {
                    buffer.into_iter().for_each(|buffer| pool.submit(buffer));
                    slot.quiet_at.store(now.0, Relaxed);
                }
                losses.extend(slot.losses.take());
                Nanos(slot.quiet_at.load(Relaxed))
            };
            list.live.iter().map(visit).fold(now, Nanos::min)
        })
    }

    /// Forgets the threads that have ended, once the writer has had all that they left.
    pub fn retire(&self) {
        let ended: Vec<_> = self.with_all(|list| {
            let is_done = |slot: &mut Arc<Slot>| {
                Arc::strong_count(slot) == 1 && slot.tray.is_empty() && slot.losses.is_empty()
            };
            let ended: Vec<_> = list.live.extract_if(.., is_done).collect();
            list.retired = ended
                .iter()
                .fold(list.retired, |counts, slot| counts.plus(slot));
            ended
        });
        // Outside the lock, which the writer needs.
        drop(ended);
    }

    pub fn counts(&self) -> Counts {
        self.with_all(|list| {
            list.live
                .iter()
                .fold(list.retired, |counts, slot| counts.plus(slot))
        })
    }
}
