//! All that a source needs for one event. A probe is one visit of any thread to the agent: through
//! its [`Context`] it may learn who it is, take its stack and record events.
//!
//! In steady state a probe takes no shared lock, does no I/O and allocates nothing.

pub mod class_waiters;
pub mod deferred;
mod first_carrier;
mod local;
pub mod prior_waits;
mod recording;
mod slot;
mod stack;
mod threads;

use evtrace_format::{Event, EventKind, Nanos, ThreadId};
use evtrace_hotspot::CurrentThread;
use jni_bridge::Jni;

pub use local::{Blocking, Local, ParkedOn};
pub use recording::Recording;
pub use slot::{close, open, with_recording};
pub use threads::Actor;

use crate::buffers::Buffer;
use crate::fault::{Site, fenced};
use crate::{clock, gate};

/// One probe in this many is timed, to estimate what they all cost. Odd, so that probes which
/// alternate get their turns.
const PROBES_PER_TIMING: u32 = 127;
/// A longer probe was descheduled or stopped at a safepoint, which is not its own cost.
const LONGEST_TIMING_NS: u64 = 50_000;

pub struct Context<'a> {
    pub recording: &'a Recording,
    pub local: &'a mut Local,
    slot: &'a slot::Slot,
    buffer: Option<Box<Buffer>>,
    timed_from: Option<Nanos>,
}

/// Runs `body` inside the fence, if a recording is under way and this thread is not in a probe.
#[inline(always)]
pub fn with_context<T>(site: Site, body: impl FnOnce(&mut Context<'_>) -> Option<T>) -> Option<T> {
    if !gate::is_open() {
        return None;
    }
    fenced(site, || {
        // SAFETY: only this thread replaces its slot, and never while the state is locked.
        let slot = unsafe { &*slot::own_slot()? };
        let mut state = slot.state.try_lock().ok()?;
        let (recording, local) = state.as_mut()?;
        local.probes = (local.probes + 1) % PROBES_PER_TIMING;
        let timed_from = (local.probes == 0).then(clock::now);
        body(&mut Context {
            recording,
            local,
            slot,
            buffer: slot.tray.check_out(),
            timed_from,
        })
    })
}

impl<'a> Context<'a> {
    /// The time, which never repeats on one thread, so that its events keep their order.
    #[inline]
    pub fn now(&mut self) -> Nanos {
        self.local.last_time = clock::now().max(Nanos(self.local.last_time.0 + 1));
        self.local.last_time
    }

    #[inline(always)]
    pub fn record(&mut self, time: Nanos, thread: ThreadId, kind: EventKind) {
        self.record_event(Event {
            time,
            thread: Some(thread),
            kind,
        });
    }

    #[inline(always)]
    pub fn record_event(&mut self, event: Event) {
        self.note_activity(&event);
        if self.buffer.as_ref().is_none_or(|buffer| buffer.is_full()) {
            self.buffer = self.recording.outbox.pool.exchange(self.buffer.take());
        }
        match &mut self.buffer {
            Some(buffer) => buffer.push(event),
            None => self.slot.losses.add(&event),
        }
    }

    /// Runs what the application asked for, which is not counted as the probe's cost.
    #[inline]
    pub fn untimed<T>(&mut self, body: impl FnOnce() -> T) -> T {
        let paused = self.timed_from.map(|from| clock::now().0 - from.0);
        let result = body();
        self.timed_from = paused.map(|spent| Nanos(clock::now().0 - spent));
        result
    }

    /// The VM's structure for this thread, if its internals are in use.
    #[inline]
    pub fn vm_thread<'j>(&self, jni: Jni<'j>) -> Option<CurrentThread<'j>> {
        // SAFETY: `jni` is this thread's, and the result lives no longer than it.
        Some(unsafe {
            self.recording
                .vm
                .inside?
                .threads
                .current(jni.as_raw().cast())
        })
    }
}

impl Drop for Context<'_> {
    #[inline]
    fn drop(&mut self) {
        self.slot.tray.check_in(self.buffer.take());
        if let Some(from) = self.timed_from.filter(|_| !self.local.identity.is_own()) {
            self.slot.probe_ns.add(
                (clock::now().0 - from.0).min(LONGEST_TIMING_NS) * u64::from(PROBES_PER_TIMING),
            );
        }
    }
}
