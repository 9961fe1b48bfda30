//! Leads a thread to the recording that is under way, and to its own slot in it.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, RwLock, TryLockError};
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::{Local, Recording};
use crate::{buffers, gate};

const CLOSING_PATIENCE: Duration = Duration::from_millis(300);

static RECORDING: RwLock<Option<Arc<Recording>>> = RwLock::new(None);
/// Not `thread_local!`, whose first use on a thread allocates and takes the dynamic loader's lock.
static KEY: OnceCell<libc::pthread_key_t> = OnceCell::new();

/// Only its thread takes the lock while the recording runs, and never waits for it: it is found
/// locked just when a probe's own call into the JVM reaches a hook.
pub(super) type Slot = buffers::Slot<Mutex<Option<(Arc<Recording>, Local)>>>;

unsafe extern "C" fn release_slot(slot: *mut c_void) {
    // SAFETY: the key holds one count of an `Arc`.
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
    gate::open(recording.serial());
    Ok(())
}

/// Runs `body` with the recording, if there is one, outside any probe.
pub fn with_recording<T>(body: impl FnOnce(&Recording) -> T) -> Option<T> {
    RECORDING.try_read().ok()?.as_deref().map(body)
}

/// Silences the probes, waits for those under way, and frees what threads have cached. If a debugger
/// has suspended a thread within a probe, its slot and the recording are leaked.
pub fn close(recording: &Recording) {
    gate::close();
    *RECORDING
        .write()
        .unwrap_or_else(|poisoned| poisoned.into_inner()) = None;
    recording.outbox.slots.clear(CLOSING_PATIENCE);
}

/// The calling thread's slot, which stays valid until its next call of this function.
#[inline(always)]
pub(super) fn own_slot() -> Option<*const Slot> {
    let (serial, key) = (gate::serial(), *KEY.get()?);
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
        .filter(|recording| recording.serial() == serial)?;
    let state = Mutex::new(Some((recording.clone(), Local::default())));
    let slot = Arc::into_raw(recording.outbox.slots.add(serial, state)?);
    // SAFETY: the key exists, and takes over the count.
    if unsafe { libc::pthread_setspecific(key, slot.cast()) } == 0 && !old.is_null() {
        // SAFETY: the key has given up this count, and no probe is using the old slot.
        unsafe { release_slot(old.cast_mut().cast()) };
    }
    Some(slot)
}
