//! Takes the stack of a running holder at a moment of its own, which no call into the JVM can.
//!
//! A thread that was seen holding a lock gets a timer on its own processor time. The kernel checks
//! that at its scheduler tick and sends the signal as the thread returns to user mode, so it never
//! interrupts a system call: no `EINTR`. And the moment has nothing to do with when the sampler
//! looked, so short holds count as much as they should. The signal is `SIGURG`, which is ignored by
//! default, so that a late one is harmless whatever another tool does to the handler.

mod handler;

use std::ffi::c_int;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use evtrace_format::{Event, EventKind, Nanos, Owner, SampleSource};
use evtrace_hotspot::CallFrame;
use jni_bridge::Jni;

use crate::clock;
use crate::context::Context;
use crate::jvm::VmAccess;
use crate::registry::locks::Lock;
use crate::registry::threads::PlatformThread;
use crate::sync::locked;
use handler::{Means, TARGETS, Target};
pub use handler::{install, is_displaced, uninstall};

const SIGNAL: c_int = libc::SIGURG;
const MOST_THREADS: usize = 32;
const LOCKS_PER_THREAD: usize = 4;
/// A timer is kept this long after its thread was last seen holding a lock.
const LINGER_NS: u64 = 200_000_000;
/// Shorter than any scheduler tick, so that the timer is due at each.
const INTERVAL_NS: i64 = 500_000;

/// A timer on one thread's processor time.
struct Timer(libc::timer_t);

// SAFETY: a timer belongs to the process, and any thread may delete it.
unsafe impl Send for Timer {}

impl Timer {
    fn start(os_id: i32, target: &'static Mutex<Option<Target>>) -> Option<Self> {
        // SAFETY: all zeroes is a valid value of this C structure.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        (
            event.sigev_notify,
            event.sigev_signo,
            event.sigev_notify_thread_id,
        ) = (libc::SIGEV_THREAD_ID, SIGNAL, os_id);
        event.sigev_value.sival_ptr = ptr::from_ref(target).cast_mut().cast();
        let mut id = ptr::null_mut();
        // SAFETY: both pointers are valid.
        let timer =
            (unsafe { libc::timer_create(clock::thread_clock(os_id), &mut event, &mut id) } == 0)
                .then(|| Self(id))?;
        // Were it due already, the kernel would send the signal at once, wherever the thread is.
        let interval = libc::timespec {
            tv_sec: 0,
            tv_nsec: INTERVAL_NS,
        };
        let schedule = libc::itimerspec {
            it_interval: interval,
            it_value: interval,
        };
        // SAFETY: the timer exists.
        (unsafe { libc::timer_settime(timer.0, 0, &schedule, ptr::null_mut()) } == 0)
            .then_some(timer)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: we own the timer.
        unsafe { libc::timer_delete(self.0) };
    }
}

struct Armed {
    thread: Arc<PlatformThread>,
    last_seen: Nanos,
    /// Whether a sample has found it in code without full debug information.
    is_imprecise: bool,
    _timer: Timer,
}

/// What signals tell of a holder.
#[derive(Clone, Copy)]
pub enum Coverage {
    None,
    /// Stacks whose inlined frames may be wrong, and need exact ones to check them.
    Imprecise,
    Exact,
}

/// The sampler's side.
pub struct Signals {
    means: Means,
    depth: usize,
    armed: [Option<Armed>; MOST_THREADS],
}

impl Signals {
    pub fn new(vm: VmAccess, depth: usize) -> Option<Self> {
        let java = vm.java;
        let owner_fields = java
            .synchronizers
            .as_ref()
            .ok()
            .and_then(|it| java.place_of(it.owner).zip(java.place_of(java.thread_id)));
        let means = Means {
            vm,
            inside: vm.inside?,
            tracer: vm.tracer?,
            owner_fields,
        };
        (depth > 0).then(|| Self {
            means,
            depth,
            armed: Default::default(),
        })
    }

    /// Has the thread sampled while it holds the lock. Returns what will come of that.
    pub fn aim(&mut self, thread: &Arc<PlatformThread>, lock: &Arc<Lock>) -> Coverage {
        let is_readable =
            lock.object.is_some() && (lock.queue.is_none() || self.means.vm.heap.is_some());
        is_readable
            .then(|| self.try_aim(thread, lock))
            .flatten()
            .unwrap_or(Coverage::None)
    }

    fn try_aim(&mut self, thread: &Arc<PlatformThread>, lock: &Arc<Lock>) -> Option<Coverage> {
        let known = self.armed.iter().position(|armed| {
            armed
                .as_ref()
                .is_some_and(|armed| armed.thread.id == thread.id)
        });
        let index = known.or_else(|| self.arm(thread))?;
        let armed = self.armed[index].as_mut()?;
        armed.last_seen = clock::now();
        if let Ok(mut target) = TARGETS[index].try_lock() {
            let locks = &mut target.as_mut()?.locks;
            locks.retain(|known| known.id != lock.id);
            locks.truncate(LOCKS_PER_THREAD - 1);
            locks.insert(0, lock.clone());
        }
        Some(if armed.is_imprecise {
            Coverage::Imprecise
        } else {
            Coverage::Exact
        })
    }

    /// Takes a free place, or that of the thread which has not been seen for longest.
    fn arm(&mut self, thread: &Arc<PlatformThread>) -> Option<usize> {
        let os_id = thread.facts.as_ref().filter(|_| !is_displaced())?.os_id;
        let index = (0..MOST_THREADS)
            .min_by_key(|&index| self.armed[index].as_ref().map(|armed| armed.last_seen))?;
        self.armed[index] = None;
        let frames = vec![CallFrame::default(); 2 * (self.depth + 1)];
        *TARGETS[index].try_lock().ok()? = Some(Target {
            means: self.means,
            thread: thread.clone(),
            locks: Vec::new(),
            frames,
            hit: None,
        });
        self.armed[index] = Some(Armed {
            thread: thread.clone(),
            last_seen: clock::now(),
            is_imprecise: false,
            _timer: Timer::start(os_id, &TARGETS[index])?,
        });
        Some(index)
    }

    /// Records what the handlers have found, and ends the timers that are no longer wanted.
    pub fn collect(&mut self, jni: Jni<'_>, context: &mut Context<'_>, is_last: bool) {
        let now = clock::now();
        for (place, target) in self.armed.iter_mut().zip(&TARGETS) {
            let Some(armed) = place else { continue };
            let found = target.try_lock().ok().and_then(|mut target| {
                let target = target.as_mut()?;
                target
                    .hit
                    .take()
                    .map(|hit| (target.frames[..hit.frames + hit.finer_frames].to_vec(), hit))
            });
            if let Some((frames, hit)) = found {
                armed.is_imprecise |= hit.uncertain_frames > 0;
                let intern = |frames| {
                    Some(
                        context
                            .recording
                            .registry
                            .intern_call_frames(jni, frames)?
                            .id,
                    )
                };
                let (frames, finer) = frames.split_at(hit.frames);
                let stack = intern(frames);
                let finer_stack = intern(finer).filter(|&finer| Some(finer) != stack);
                for &lock in hit.locks.iter().flatten().filter(|_| stack.is_some()) {
                    let kind = EventKind::HolderSample {
                        lock,
                        owner: Owner::Running(armed.thread.id),
                        stack,
                        source: SampleSource::Signal,
                        finer_stack,
                        uncertain_frames: hit.uncertain_frames as u32,
                    };
                    context.record_event(Event {
                        time: hit.time,
                        thread: None,
                        kind,
                    });
                }
            }
            if is_last || now.0 - armed.last_seen.0 > LINGER_NS {
                *place = None;
            }
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.armed = Default::default();
        for target in &TARGETS {
            *locked(target) = None;
            target.clear_poison();
        }
    }
}
