//! Each native thread's place in a recording, and the list of them all.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock, TryLockError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use evtrace_format::{Event, Nanos};
use once_cell::sync::OnceCell;

use super::Local;
use crate::buffers::{Buffer, Found, Losses, Pool, Tray};
use crate::recording::{Recording, locked};

const CLOSING_PATIENCE: Duration = Duration::from_millis(300);

/// The serial of the recording that probes feed, or 0. An idle hook reads only this.
static FEEDING: AtomicU64 = AtomicU64::new(0);
static RECORDING: RwLock<Option<Arc<Recording>>> = RwLock::new(None);
/// Not `thread_local!`, whose first use on a thread allocates and takes the dynamic loader's lock.
static KEY: OnceCell<libc::pthread_key_t> = OnceCell::new();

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
pub struct Slot {
    serial: u64,
    pub(super) tray: Tray<Buffer>,
    /// Only its thread takes this while the recording runs, and never waits for it: it is found
    /// locked just when a probe's own call into the JVM reaches a hook.
    pub(super) state: Mutex<Option<(Arc<Recording>, Local)>>,
    pub(super) losses: Losses,
    /// When the writer last found the thread outside a probe.
    quiet_at: AtomicU64,
    pub(super) probe_ns: Count,
    pub(super) stack_hits: Count,
    pub(super) stack_misses: Count,
}

impl Slot {
    /// Frees the state, unless a probe is using it.
    fn try_clear(&self) -> bool {
        let state = match self.state.try_lock() {
            Ok(mut state) => state.take(),
            Err(TryLockError::Poisoned(state)) => state.into_inner().take(),
            Err(TryLockError::WouldBlock) => return false,
        };
        drop(state);
        true
    }
}

unsafe extern "C" fn release_slot(slot: *mut c_void) {
    // SAFETY: the key holds one count of an `Arc`. The list holds another until the state, with its
    // JNI references, has been taken out.
    drop(unsafe { Arc::from_raw(slot.cast::<Slot>()) });
}

/// Lets probes feed `recording`.
pub fn open(recording: &Arc<Recording>) -> std::io::Result<()> {
    KEY.get_or_try_init(|| {
        let mut key = 0;
        // SAFETY: one key is written, and the library is never unloaded.
        match unsafe { libc::pthread_key_create(&mut key, Some(release_slot)) } {
            0 => Ok(key),
            code => Err(std::io::Error::from_raw_os_error(code)),
        }
    })?;
    *RECORDING
        .write()
        .unwrap_or_else(|poisoned| poisoned.into_inner()) = Some(recording.clone());
    FEEDING.store(recording.serial, Ordering::Release);
    Ok(())
}

/// Makes every later probe return at once. Safe in a signal handler.
pub fn silence() {
    FEEDING.store(0, Ordering::SeqCst);
}

#[inline(always)]
pub fn is_feeding() -> bool {
    FEEDING.load(Relaxed) != 0
}

/// Runs `body` with the recording, if there is one, outside any probe.
pub fn with_recording<T>(body: impl FnOnce(&Recording) -> T) -> Option<T> {
    RECORDING.try_read().ok()?.as_deref().map(body)
}

/// Silences the probes, waits for those under way, and frees what threads have cached. If a debugger
/// has suspended a thread within a probe, its slot and the recording are leaked.
pub fn close(recording: &Recording) {
    silence();
    *RECORDING
        .write()
        .unwrap_or_else(|poisoned| poisoned.into_inner()) = None;
    let slots = recording.slots.with_all(|list| list.live.clone());
    let deadline = Instant::now() + CLOSING_PATIENCE;
    for slot in slots {
        while !slot.try_clear() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

/// The calling thread's slot, which stays valid until its next call of this function.
#[inline(always)]
pub(super) fn own_slot() -> Option<*const Slot> {
    let (serial, key) = (FEEDING.load(Ordering::Acquire), *KEY.get()?);
    // SAFETY: the key exists.
    let slot = unsafe { libc::pthread_getspecific(key) }
        .cast_const()
        .cast::<Slot>();
    // SAFETY: the key holds null, or a count of a slot.
    if unsafe { slot.as_ref() }.is_some_and(|slot| slot.serial == serial) {
        Some(slot)
    } else {
        new_slot(key, slot, serial)
    }
}

#[cold]
fn new_slot(key: libc::pthread_key_t, old: *const Slot, serial: u64) -> Option<*const Slot> {
    // SAFETY: the key holds null, or a count of a slot.
    let is_in_use = unsafe { old.as_ref() }
        .is_some_and(|old| matches!(old.state.try_lock(), Err(TryLockError::WouldBlock)));
    let current = RECORDING.try_read().ok().filter(|_| !is_in_use)?;
    let recording = current
        .as_ref()
        .filter(|recording| recording.serial == serial)?;
    let slot = Arc::new(Slot {
        serial,
        tray: Tray::new(),
        state: Mutex::new(Some((recording.clone(), Local::default()))),
        losses: Losses::default(),
        quiet_at: AtomicU64::new(crate::clock::now().0),
        probe_ns: Count::default(),
        stack_hits: Count::default(),
        stack_misses: Count::default(),
    });
    recording.slots.arrivals.0.send(slot.clone()).ok()?;
    let slot = Arc::into_raw(slot);
    // SAFETY: the key exists, and takes over the count.
    if unsafe { libc::pthread_setspecific(key, slot.cast()) } == 0 && !old.is_null() {
        // SAFETY: the key has given up this count, and no probe is using the old slot.
        unsafe { release_slot(old.cast_mut().cast()) };
    }
    Some(slot)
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
        // This calls JNI, which waits for a safepoint, so the writer must not be kept out meanwhile.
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
