//! Sees a contended monitor being released, for which JVMTI has no event.
//!
//! The releasing thread wakes its successor with `pthread_cond_signal`. So libjvm's imports of the
//! waiting functions note which lock each sleeping thread wants, and its import of the signal takes
//! the stack of whoever wakes one. All of this runs within the VM, often where no safepoint can
//! begin: it calls neither JNI nor JVMTI, and takes no lock that is ever held across such a call.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use evtrace_format::{Event, EventKind, LockId, Nanos, ThreadId, WaitFlags};
use evtrace_hotspot::imports::{self, Hooked, ImportError};
use evtrace_hotspot::{
    CallFrame, Caller, CurrentThread, MonitorAddress, Position, Threads, with_caller,
};
use libc::{pthread_cond_t, pthread_mutex_t, timespec};
use once_cell::sync::OnceCell;

use super::Blocking;
use crate::catalog::code_epoch;
use crate::fault::Site;
use crate::jvm::Jvm;
use crate::locks::Lock;
use crate::pair_table::PairTable;
use crate::probe::{Probe, is_feeding, probe};

/// Sets a release's key apart from that of a stack which `GetStackTrace` decoded.
const KEY_SALT: u64 = 0x5eed << 48;

struct Shared {
    jvm: &'static Jvm,
    threads: &'static Threads,
    /// From the condition variable of each sleeping waiter to its lock.
    sleepers: PairTable,
    /// From the monitors that virtual threads have blocked on to their locks.
    virtual_monitors: PairTable,
}

static SHARED: OnceCell<Shared> = OnceCell::new();
static HOOKS: OnceCell<[Hooked; 3]> = OnceCell::new();
static IS_ON: AtomicBool = AtomicBool::new(false);
/// What JDK 25's `VirtualThread-unblocker` sleeps on. A release wakes it for an unmounted successor.
static UNBLOCKER: AtomicUsize = AtomicUsize::new(0);

static SIGNAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static WAIT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static TIMED_WAIT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Replaces the imports, unless that has been done, and turns the hooks on.
pub fn install(jvm: &'static Jvm, threads: &'static Threads) -> Result<(), ImportError> {
    SHARED.get_or_init(|| Shared {
        jvm,
        threads,
        sleepers: PairTable::new(256 << 10),
        virtual_monitors: PairTable::new(16 << 10),
    });
    HOOKS.get_or_try_init(|| {
        // SAFETY: each hook has its symbol's signature, and neither library is ever unloaded.
        let replace = |symbol, hook, original| unsafe {
            imports::replace(jvm.vm.code_address(), symbol, hook, original)
        };
        Ok([
            replace(c"pthread_cond_wait", wait as _, &WAIT)?,
            replace(c"pthread_cond_timedwait", timed_wait as _, &TIMED_WAIT)?,
            replace(c"pthread_cond_signal", signal_entry as _, &SIGNAL)?,
        ])
    })?;
    IS_ON.store(true, Relaxed);
    Ok(())
}

pub fn switch_off() {
    IS_ON.store(false, Relaxed);
}

#[inline]
pub fn is_hooked() -> bool {
    IS_ON.load(Relaxed)
}

pub fn is_displaced() -> bool {
    is_hooked()
        && HOOKS
            .get()
            .is_some_and(|hooks| hooks.iter().any(Hooked::is_displaced))
}

#[inline]
fn shared() -> Option<&'static Shared> {
    SHARED.get().filter(|_| is_hooked() && is_feeding())
}

impl Shared {
    #[inline]
    fn current_thread(&self) -> Option<CurrentThread<'_>> {
        // SAFETY: it is this thread's, and cannot detach within a hook.
        Some(unsafe { self.threads.current(self.jvm.vm.env_address()?.as_ptr()) })
    }
}

pub fn expect_virtual_waiter(monitor: MonitorAddress, lock: LockId) {
    shared().inspect(|shared| {
        shared
            .virtual_monitors
            .insert(monitor.get() as u64, lock.get())
    });
}

unsafe extern "C" fn wait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int {
    type Wait = unsafe extern "C" fn(*mut pthread_cond_t, *mut pthread_mutex_t) -> c_int;
    // SAFETY: the original was stored before the hook went in.
    let original = unsafe { mem::transmute::<*mut c_void, Wait>(WAIT.load(Relaxed)) };
    // SAFETY: the caller's own arguments.
    sleeping(condition, || unsafe { original(condition, mutex) })
}

unsafe extern "C" fn timed_wait(
    condition: *mut pthread_cond_t,
    mutex: *mut pthread_mutex_t,
    until: *const timespec,
) -> c_int {
    type TimedWait =
        unsafe extern "C" fn(*mut pthread_cond_t, *mut pthread_mutex_t, *const timespec) -> c_int;
    // SAFETY: the original was stored before the hook went in.
    let original = unsafe { mem::transmute::<*mut c_void, TimedWait>(TIMED_WAIT.load(Relaxed)) };
    // SAFETY: the caller's own arguments.
    sleeping(condition, || unsafe { original(condition, mutex, until) })
}

/// A sleep for a monitor. If JVMTI does not tell of it, `end` is recorded when it is over.
struct Sleep {
    lock: LockId,
    end: Option<(u64, ThreadId, EventKind, Arc<Lock>)>,
}

#[inline]
fn sleeping(condition: *mut pthread_cond_t, sleep: impl FnOnce() -> c_int) -> c_int {
    let Some((shared, me)) = shared().and_then(|shared| Some((shared, shared.current_thread()?)))
    else {
        return sleep();
    };
    let has_monitor = me.pending_monitor().is_some() || me.waiting_monitor().is_some();
    if !has_monitor && me.owner_id().is_none() {
        return sleep();
    }
    let begun = keeping_errno(|| {
        probe(Site::Release, |probe| {
            if me.address().0 as u64 == probe.recording.threads.unblocker.load(Relaxed) {
                UNBLOCKER.store(condition as usize, Relaxed);
            }
            has_monitor.then(|| probe.fall_asleep(me))?
        })
    });
    let Some(Sleep { lock, end }) = begun else {
        return sleep();
    };
    shared.sleepers.insert(condition as u64, lock.get());
    let code = sleep();
    shared.sleepers.remove(condition as u64);
    if let Some((serial, thread, kind, lock)) = end {
        lock.end_wait();
        // After a stop this may be the last reference, and dropping that would call JNI.
        let mut lock = mem::ManuallyDrop::new(Some(lock));
        keeping_errno(|| {
            probe(Site::Release, |probe| {
                (probe.recording.serial == serial).then(|| drop(lock.take()))?;
                let time = probe.now();
                probe.record(time, thread, kind);
                Some(())
            })
        });
    }
    code
}

with_caller!(signal_entry => signal);

unsafe extern "C" fn signal(condition: *mut pthread_cond_t, caller: Caller) -> c_int {
    type Signal = unsafe extern "C" fn(*mut pthread_cond_t) -> c_int;
    // SAFETY: the original was stored before the hook went in.
    let original = unsafe { mem::transmute::<*mut c_void, Signal>(SIGNAL.load(Relaxed)) };
    // SAFETY: the caller's own argument.
    let wake = || unsafe { original(condition) };

    let Some(shared) = shared() else {
        return wake();
    };
    let lock = shared.sleepers.get(condition as u64).and_then(LockId::new);
    if lock.is_none() && condition as usize != UNBLOCKER.load(Relaxed) {
        return wake();
    }
    let mut code = None;
    keeping_errno(|| {
        probe(Site::Release, |probe| {
            let time = probe.now();
            // The successor wakes while the stack is taken.
            code = Some(probe.untimed(wake));
            probe.released(shared, caller, time, lock)
        })
    });
    code.unwrap_or_else(wake)
}

/// The functions that we stand in for leave `errno` alone, and so must we.
#[inline]
pub fn keeping_errno<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: no precondition.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: the calling thread's own variable.
    let before = unsafe { *errno };
    let result = body();
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}

impl Probe<'_> {
    /// Which lock the thread is about to sleep for. What it remembers may be another virtual
    /// thread's, or over, so it counts only if the VM agrees.
    fn fall_asleep(&mut self, me: CurrentThread<'_>) -> Option<Sleep> {
        let is_me = |thread: &ThreadId| me.owner_id().is_none_or(|id| id == thread.get());
        match &mut self.local.blocking {
            Blocking::Entering {
                thread,
                lock,
                monitor,
                slept,
            } if is_me(thread) && *monitor == me.pending_monitor() => {
                let (thread, lock, is_first) = (*thread, lock.id, !mem::replace(slept, true));
                if is_first && self.is_carrier() {
                    self.mark_pinned(thread);
                }
                Some(Sleep { lock, end: None })
            }
            Blocking::Waiting { thread, lock }
                if is_me(thread) && me.waiting_monitor().is_some() =>
            {
                Some(Sleep {
                    lock: *lock,
                    end: None,
                })
            }
            Blocking::Reentering {
                thread,
                lock,
                monitor,
                stack,
            } if is_me(thread) && Some(*monitor) == me.waiting_monitor() => {
                let (thread, lock, stack) = (
                    *thread,
                    lock.clone(),
                    stack.filter(|stack| stack.get() >= self.recording.catalog.floor()),
                );
                lock.set_monitor(*monitor);
                let flags = WaitFlags::REENTRY.with(WaitFlags::AGAIN, true);
                let time = self.now();
                self.record(
                    time,
                    thread,
                    EventKind::MonitorEnter {
                        lock: lock.id,
                        stack,
                        owner: None,
                        flags,
                    },
                );
                Some(self.sleep_unannounced(
                    thread,
                    EventKind::MonitorEntered {
                        lock: lock.id,
                        slept: Some(true),
                    },
                    lock,
                ))
            }
            Blocking::Nothing if !self.recording.hears_waits.load(Relaxed) => None,
            _ => self.wait_for_initialization(me),
        }
    }

    /// The one wait that JVMTI does not announce is for another thread to initialize a class.
    fn wait_for_initialization(&mut self, me: CurrentThread<'_>) -> Option<Sleep> {
        let monitor = me.waiting_monitor().filter(|_| {
            me.pending_monitor().is_none() && self.recording.hears_waits.load(Relaxed)
        })?;
        let (thread, position) = (
            self.actor_in_vm(me)?,
            self.recording.engines.tracer?.at_anchor(me)?,
        );
        let lock = self.recording.locks.class_init(monitor, thread)?;
        let kind = EventKind::MonitorWait {
            lock: lock.id,
            stack: None,
            timeout: Nanos(0),
            flags: WaitFlags::NONE,
        };
        let event = Event {
            time: self.now(),
            thread: Some(thread),
            kind,
        };
        self.record_with_stack(event, me, position, None);
        Some(self.sleep_unannounced(
            thread,
            EventKind::MonitorWaited {
                lock: lock.id,
                timed_out: false,
            },
            lock,
        ))
    }

    fn sleep_unannounced(&self, thread: ThreadId, end: EventKind, lock: Arc<Lock>) -> Sleep {
        lock.begin_wait(self.recording);
        Sleep {
            lock: lock.id,
            end: Some((self.recording.serial, thread, end, lock)),
        }
    }

    fn released(
        &mut self,
        shared: &Shared,
        caller: Caller,
        time: Nanos,
        lock: Option<LockId>,
    ) -> Option<()> {
        let (recording, me) = (self.recording, shared.current_thread()?);
        // `MonitorWait` has told of this release.
        if me.waiting_monitor().is_some() {
            return None;
        }
        let tracer = recording.engines.tracer?;
        let (position, thread) = (tracer.at_release(me, caller)?, self.actor_in_vm(me)?);
        // The unblocker is not told which monitor it was, but the VM's frames still hold its address.
        let in_frames = || {
            tracer.find_in_native_frames(me, caller, position, |word| {
                LockId::new(shared.virtual_monitors.get(word as u64)?)
            })
        };
        let lock = lock.or_else(in_frames)?;

        let vague = tracer
            .between_safepoints(position)
            .filter(|&(id, _)| id <= recording.engines.last_vague_compilation);
        let uncertain_site = vague.map_or(0, |(id, pc)| {
            (id.wrapping_mul(0x9e37_79b9) ^ pc as u32).max(1)
        });
        let key = tracer
            .key(
                me,
                position,
                code_epoch::seed() ^ KEY_SALT,
                recording.depth() + 1,
            )
            .filter(|_| recording.trusts_frame_key.load(Relaxed));
        let stack = key.and_then(|key| recording.catalog.cached(key));
        let event = Event {
            time,
            thread: Some(thread),
            kind: EventKind::MonitorExit {
                lock,
                stack,
                uncertain_site,
            },
        };
        if stack.is_some() {
            self.count_hit();
            self.record_event(event);
        } else {
            self.record_with_stack(event, me, position, key);
        }
        Some(())
    }

    /// Has the keeper name the stack and record the event. Failing that, it goes without a stack.
    fn record_with_stack(
        &mut self,
        event: Event,
        me: CurrentThread<'_>,
        position: Position,
        key: Option<u64>,
    ) {
        let recording = self.recording;
        if let Some(tracer) = recording.engines.tracer.filter(|_| recording.depth() > 0) {
            self.count_miss();
            let mut frames = vec![CallFrame::default(); recording.depth() + 1];
            let count = tracer.decode(me, position, &mut frames);
            frames.truncate(count);
            frames.shrink_to_fit();
            if count > 0 && recording.deferred.name(event, frames, key) {
                return;
            }
        }
        self.record_event(event);
    }
}
