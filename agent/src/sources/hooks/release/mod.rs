//! Sees a contended monitor being released, for which JVMTI has no event.
//!
//! The releasing thread wakes its successor with `pthread_cond_signal`. So libjvm's imports of the
//! waiting functions note which lock each sleeping thread wants, and its import of the signal takes
//! the stack of whoever wakes one. All of this runs within the VM, often where no safepoint can
//! begin: it calls neither JNI nor JVMTI, and takes no lock that is ever held across such a call.

mod evidence;

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use evtrace_format::LockId;
use evtrace_hotspot::imports::{self, Hooked, ImportError};
use evtrace_hotspot::{Caller, CurrentThread, Threads, with_caller};
use libc::{pthread_cond_t, pthread_mutex_t, timespec};
use once_cell::sync::OnceCell;

use crate::context::with_context;
use crate::fault::{Site, keeping_errno};
use crate::gate;
use crate::jvm::{Jvm, virtual_threads};
use crate::pair_table::PairTable;
use crate::sync::locked;
use evidence::Sleep;

struct Shared {
    jvm: &'static Jvm,
    threads: &'static Threads,
    /// From the condition variable of each sleeping waiter to its lock.
    sleepers: PairTable,
}

static SHARED: OnceCell<Shared> = OnceCell::new();
static HOOKS: Mutex<Vec<Hooked>> = Mutex::new(Vec::new());
static IS_ON: AtomicBool = AtomicBool::new(false);
/// What JDK 25's `VirtualThread-unblocker` sleeps on. A release wakes it for an unmounted successor.
static UNBLOCKER: AtomicUsize = AtomicUsize::new(0);

static SIGNAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static WAIT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static TIMED_WAIT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Replaces the imports, and turns the hooks on.
pub fn install(jvm: &'static Jvm, threads: &'static Threads) -> Result<(), ImportError> {
    SHARED.get_or_init(|| Shared {
        jvm,
        threads,
        sleepers: PairTable::new(256 << 10),
    });
    let hooks = [
        (c"pthread_cond_wait", wait as *const c_void, &WAIT),
        (c"pthread_cond_timedwait", timed_wait as _, &TIMED_WAIT),
        (c"pthread_cond_signal", signal_entry as _, &SIGNAL),
    ];
    for (symbol, hook, original) in hooks {
        // SAFETY: each hook has its symbol's signature, and neither library is ever unloaded.
        let hooked = unsafe { imports::replace(jvm.vm.code_address(), symbol, hook, original) };
        let hooked = hooked.inspect_err(|_| remove())?;
        locked(&HOOKS).push(hooked);
    }
    IS_ON.store(true, Relaxed);
    Ok(())
}

/// Turns the hooks off, and takes out those to which no other tool has chained.
pub fn remove() {
    IS_ON.store(false, Relaxed);
    locked(&HOOKS).drain(..).for_each(Hooked::remove);
}

#[inline]
pub fn is_hooked() -> bool {
    IS_ON.load(Relaxed)
}

pub fn is_displaced() -> bool {
    locked(&HOOKS).iter().any(Hooked::is_displaced)
}

#[inline]
fn shared() -> Option<&'static Shared> {
    SHARED.get().filter(|_| is_hooked() && gate::is_open())
}

impl Shared {
    #[inline]
    fn current_thread(&self) -> Option<CurrentThread<'_>> {
        // SAFETY: it is this thread's, and cannot detach within a hook.
        Some(unsafe { self.threads.current(self.jvm.vm.env_address()?.as_ptr()) })
    }
}

unsafe extern "C" fn wait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int {
    type Wait = unsafe extern "C" fn(*mut pthread_cond_t, *mut pthread_mutex_t) -> c_int;
    // SAFETY: the original was stored before the hook went in.
    let original = unsafe { mem::transmute::<*mut c_void, Wait>(imports::original(&WAIT)) };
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
    let original =
        unsafe { mem::transmute::<*mut c_void, TimedWait>(imports::original(&TIMED_WAIT)) };
    // SAFETY: the caller's own arguments.
    sleeping(condition, || unsafe { original(condition, mutex, until) })
}

#[inline]
fn sleeping(condition: *mut pthread_cond_t, sleep: impl FnOnce() -> c_int) -> c_int {
    let Some((shared, me)) = shared().and_then(|shared| Some((shared, shared.current_thread()?)))
    else {
        return sleep();
    };
    let has_monitor = me.pending_monitor().is_some() || me.waiting_monitor().is_some();
    if !has_monitor {
        if virtual_threads::is_unblocker(me.address()) {
            UNBLOCKER.store(condition as usize, Relaxed);
        }
        return sleep();
    }
    let begun =
        keeping_errno(|| with_context(Site::Release, |context| evidence::fall_asleep(context, me)));
    let Some(Sleep { lock, end }) = begun else {
        return sleep();
    };
    shared.sleepers.insert(condition as u64, lock.get());
    let code = sleep();
    shared.sleepers.remove(condition as u64);
    if let Some((serial, thread, kind, lock)) = end {
        lock.end_wait();
        keeping_errno(|| {
            with_context(Site::Release, |context| {
                (context.recording.serial() == serial).then_some(())?;
                let time = context.now();
                context.record(time, thread, kind);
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
    let original = unsafe { mem::transmute::<*mut c_void, Signal>(imports::original(&SIGNAL)) };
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
        with_context(Site::Release, |context| {
            let time = context.now();
            let lock = lock.or_else(|| evidence::only_free_monitor(context))?;
            // The successor wakes while the stack is taken, though on JDK 8 it then waits for us.
            code = Some(context.untimed(wake));
            evidence::released(context, shared, caller, time, lock)
        })
    });
    code.unwrap_or_else(wake)
}
