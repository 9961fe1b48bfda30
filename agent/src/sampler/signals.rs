//! Takes the stack of a running holder at a moment of its own, which no call into the JVM can.
//!
//! A thread that was seen holding a lock gets a timer on its own processor time. The kernel checks
//! that at its scheduler tick and sends the signal as the thread returns to user mode, so it never
//! interrupts a system call: no `EINTR`. And the moment has nothing to do with when the sampler
//! looked, so short holds count as much as they should. The signal is `SIGURG`, which is ignored by
//! default, so that a late one is harmless whatever another tool does to the handler.
//!
//! The handler allocates nothing, waits for nothing and touches no thread-local.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{io, mem, ptr};

use evtrace_format::{Event, EventKind, LockId, Nanos, Owner, SampleSource};
use evtrace_hotspot::{
    CallFrame, CallTracer, CurrentThread, HeapField, MonitorOwner, Registers, ThreadFacts,
    Unsupported,
};
use jni_bridge::Jni;
use once_cell::sync::OnceCell;

use crate::clock;
use crate::engines::{Engines, Inside};
use crate::fault::{Site, fenced};
use crate::jvm::Java;
use crate::locks::Lock;
use crate::probe::Probe;
use crate::probes::release::keeping_errno;
use crate::recording::locked;
use crate::threads::PlatformThread;

const SIGNAL: c_int = libc::SIGURG;
const MOST_THREADS: usize = 32;
const LOCKS_PER_THREAD: usize = 4;
/// A timer is kept this long after its thread was last seen holding a lock.
const LINGER_NS: u64 = 200_000_000;
/// Shorter than any scheduler tick, so that the timer is due at each.
const INTERVAL_NS: i64 = 500_000;

/// Both sides only ever try these locks while a timer may fire.
static TARGETS: [Mutex<Option<Target>>; MOST_THREADS] = [const { Mutex::new(None) }; MOST_THREADS];
static EARLIER: OnceCell<libc::sigaction> = OnceCell::new();

#[derive(Clone, Copy)]
struct Means {
    engines: Engines,
    inside: Inside,
    tracer: &'static CallTracer,
    /// `exclusiveOwnerThread` and `tid`.
    owner_fields: Option<(HeapField, HeapField)>,
}

struct Target {
    means: Means,
    thread: Arc<PlatformThread>,
    locks: Vec<Arc<Lock>>,
    frames: Vec<CallFrame>,
    hit: Option<Hit>,
}

struct Hit {
    time: Nanos,
    locks: [Option<LockId>; LOCKS_PER_THREAD],
    frames: usize,
}

/// Whether the kernel delivers processor-time signals only on the way back to user mode.
fn kernel_defers_timers() -> bool {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut numbers = release
        .split(|c: char| !c.is_ascii_digit())
        .map(|number| number.parse().unwrap_or(0u32));
    (numbers.next(), numbers.next()) >= (Some(5), Some(10))
}

fn current_action() -> libc::sigaction {
    // SAFETY: all zeroes is a valid value of this C structure.
    let mut action = unsafe { mem::zeroed() };
    // SAFETY: it only reads.
    unsafe { libc::sigaction(SIGNAL, ptr::null(), &mut action) };
    action
}

/// Installs the handler, unless that has been done. It stays, and passes on what is not ours.
pub fn install() -> Result<(), Unsupported> {
    Unsupported::unless(
        kernel_defers_timers(),
        "before Linux 5.10 a timer's signal can interrupt a system call",
    )?;
    if EARLIER.get().is_none() {
        let mut action = *EARLIER.get_or_init(current_action);
        action.sa_sigaction = handle as *const () as usize;
        // Go's runtime uses this signal too, and needs its handler to run on the signal stack.
        action.sa_flags =
            libc::SA_SIGINFO | libc::SA_RESTART | (action.sa_flags & libc::SA_ONSTACK);
        // SAFETY: `handle` has the signature for `SA_SIGINFO`, and the library is never unloaded.
        if unsafe { libc::sigaction(SIGNAL, &action, ptr::null_mut()) } != 0 {
            return Err(Unsupported(io::Error::last_os_error().to_string()));
        }
    }
    Unsupported::unless(!is_displaced(), "another handler has taken SIGURG")
}

pub fn is_displaced() -> bool {
    EARLIER.get().is_some() && current_action().sa_sigaction != handle as *const () as usize
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid structure, whose value is meaningful for a timer.
    let (code, value) = unsafe { ((*info).si_code, (*info).si_value().sival_ptr) };
    match TARGETS
        .iter()
        .find(|target| code == libc::SI_TIMER && ptr::addr_eq(*target, value))
    {
        Some(target) => keeping_errno(|| {
            // SAFETY: this is the handler's own context.
            let at = unsafe { Registers::interrupted(context) };
            fenced(Site::Signal, || {
                target.try_lock().ok()?.as_mut()?.sample(at)
            });
        }),
        // SAFETY: the handler's own arguments.
        None => unsafe { pass_on(signal, info, context) },
    }
}

/// # Safety
/// The arguments are those of a signal handler.
unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    if let Some(earlier) = EARLIER
        .get()
        .map(|action| action.sa_sigaction)
        .filter(|&handler| handler != libc::SIG_DFL && handler != libc::SIG_IGN)
    {
        // SAFETY: it was installed as a handler. One that takes only the number ignores the rest.
        unsafe { mem::transmute::<usize, Handler>(earlier)(signal, info, context) };
    }
}

impl Target {
    /// Runs in the handler.
    fn sample(&mut self, at: Registers) -> Option<()> {
        let facts = self.thread.facts.as_ref()?;
        // A signal can outlive its timer, and arrive when the target is another thread's.
        // SAFETY: no precondition.
        let is_mine = facts.os_id == unsafe { libc::syscall(libc::SYS_gettid) } as i32;
        (is_mine && self.thread.is_alive.load(Relaxed) && self.hit.is_none()).then_some(())?;
        let Means { inside, tracer, .. } = self.means;
        // SAFETY: it is this thread's, which has not ended.
        let me = unsafe { inside.threads.current(inside.threads.env_of(facts.address)) };
        let mut locks = [None; LOCKS_PER_THREAD];
        for (place, lock) in locks.iter_mut().zip(&self.locks) {
            *place = (self.holds(me, facts, lock) == Some(true)).then_some(lock.id);
        }
        locks.iter().flatten().next()?;
        let frames = tracer.decode(me, tracer.at_signal(me, at)?, &mut self.frames);
        self.hit = (frames > 0).then(|| Hit {
            time: clock::now(),
            locks,
            frames,
        });
        Some(())
    }

    fn holds(&self, me: CurrentThread<'_>, facts: &ThreadFacts, lock: &Lock) -> Option<bool> {
        let Means {
            engines,
            inside,
            owner_fields,
            ..
        } = self.means;
        if lock.queue.is_some() {
            let (heap, (owner, id)) = engines
                .heap
                .zip(owner_fields)
                .filter(|_| lock.has_waiters())?;
            let owner = heap.object(heap.resolve(lock.object.as_ref()?.handle())?, owner)?;
            return Some(heap.long(owner, id)? == self.thread.id.get());
        }
        let (monitors, monitor) = engines.monitors.zip(lock.monitor())?;
        Some(match monitors.owner(inside.peek, monitor)? {
            MonitorOwner::Free => false,
            MonitorOwner::Anonymous => {
                monitors.lock_stack_test(inside.peek, monitor)?(facts.address)
            }
            MonitorOwner::Address(address) => {
                address == facts.address.0 || facts.stack.contains(&address)
            }
            MonitorOwner::Id(id) => me.owner_id() == Some(id),
        })
    }
}

/// A timer on one thread's processor time.
struct Timer(libc::timer_t);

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
    _timer: Timer,
}

/// The sampler's side.
pub struct Signals {
    means: Means,
    depth: usize,
    armed: [Option<Armed>; MOST_THREADS],
}

impl Signals {
    pub fn new(engines: Engines, java: &Java, depth: usize) -> Option<Self> {
        let field = |field: jni_bridge::Field| HeapField::from_id(field.bits());
        let owner_fields = java
            .synchronizers
            .as_ref()
            .ok()
            .map(|synchronizers| (field(synchronizers.owner), field(java.thread_id)));
        let means = Means {
            engines,
            inside: engines.inside?,
            tracer: engines.tracer?,
            owner_fields,
        };
        (depth > 0).then(|| Self {
            means,
            depth,
            armed: Default::default(),
        })
    }

    /// Has the thread sampled while it holds the lock. Returns whether it will be.
    pub fn aim(&mut self, thread: &Arc<PlatformThread>, lock: &Arc<Lock>) -> bool {
        let is_readable =
            lock.object.is_some() && (lock.queue.is_none() || self.means.engines.heap.is_some());
        is_readable && self.try_aim(thread, lock).is_some()
    }

    fn try_aim(&mut self, thread: &Arc<PlatformThread>, lock: &Arc<Lock>) -> Option<()> {
        let known = self.armed.iter().position(|armed| {
            armed
                .as_ref()
                .is_some_and(|armed| armed.thread.id == thread.id)
        });
        let index = known.or_else(|| self.arm(thread))?;
        self.armed[index].as_mut()?.last_seen = clock::now();
        if let Ok(mut target) = TARGETS[index].try_lock() {
            let locks = &mut target.as_mut()?.locks;
            locks.retain(|known| known.id != lock.id);
            locks.truncate(LOCKS_PER_THREAD - 1);
            locks.insert(0, lock.clone());
        }
        Some(())
    }

    /// Takes a free place, or that of the thread which has not been seen for longest.
    fn arm(&mut self, thread: &Arc<PlatformThread>) -> Option<usize> {
        let os_id = thread.facts.as_ref().filter(|_| !is_displaced())?.os_id;
        let index = (0..MOST_THREADS)
            .min_by_key(|&index| self.armed[index].as_ref().map(|armed| armed.last_seen))?;
        self.armed[index] = None;
        let frames = vec![CallFrame::default(); self.depth + 1];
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
            _timer: Timer::start(os_id, &TARGETS[index])?,
        });
        Some(index)
    }

    /// Records what the handlers have found, and ends the timers that are no longer wanted.
    pub fn collect(&mut self, jni: Jni<'_>, probe: &mut Probe<'_>, is_last: bool) {
        let now = clock::now();
        for (place, target) in self.armed.iter_mut().zip(&TARGETS) {
            let Some(armed) = place else { continue };
            let found = target.try_lock().ok().and_then(|mut target| {
                let target = target.as_mut()?;
                target
                    .hit
                    .take()
                    .map(|hit| (target.frames[..hit.frames].to_vec(), hit))
            });
            if let Some((frames, hit)) = found {
                let stack = probe
                    .recording
                    .intern_call_frames(jni, &frames)
                    .map(|stack| stack.id);
                for &lock in hit.locks.iter().flatten().filter(|_| stack.is_some()) {
                    let kind = EventKind::HolderSample {
                        lock,
                        owner: Owner::Running(armed.thread.id),
                        stack,
                        source: SampleSource::Signal,
                    };
                    probe.record_event(Event {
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
