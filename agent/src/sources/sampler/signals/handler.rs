//! The signal handler. If its thread holds one of the locks that it is aimed at, it leaves the stack
//! for the sampler. It allocates nothing, waits for nothing and touches no thread-local.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};
use std::{io, mem, ptr};

use evtrace_format::{LockId, Nanos};
use evtrace_hotspot::{
    CallFrame, CallTracer, CurrentThread, HeapField, Interrupted, MonitorOwner, ThreadFacts,
    Unsupported,
};

use super::{LOCKS_PER_THREAD, MOST_THREADS, SIGNAL};
use crate::clock;
use crate::fault::{Site, fenced, keeping_errno};
use crate::gate;
use crate::jvm::{Inside, VmAccess};
use crate::registry::locks::Lock;
use crate::registry::threads::PlatformThread;
use crate::sync::locked;

/// Both sides only ever try these locks while a timer may fire.
pub(super) static TARGETS: [Mutex<Option<Target>>; MOST_THREADS] =
    [const { Mutex::new(None) }; MOST_THREADS];
/// The action that ours replaced, while ours is installed or chained to, and that action's handler.
static EARLIER: Mutex<Option<libc::sigaction>> = Mutex::new(None);
static EARLIER_HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[derive(Clone, Copy)]
pub(super) struct Means {
    pub vm: VmAccess,
    pub inside: Inside,
    pub tracer: &'static CallTracer,
    /// `exclusiveOwnerThread` and `tid`.
    pub owner_fields: Option<(HeapField, HeapField)>,
}

pub(super) struct Target {
    pub means: Means,
    pub thread: Arc<PlatformThread>,
    pub locks: Vec<Arc<Lock>>,
    /// Room for two stacks.
    pub frames: Vec<CallFrame>,
    pub hit: Option<Hit>,
}

pub(super) struct Hit {
    pub time: Nanos,
    pub locks: [Option<LockId>; LOCKS_PER_THREAD],
    /// The lengths of the stack that best shows the locking frame, and of the very instruction's,
    /// which follows it.
    pub frames: usize,
    pub finer_frames: usize,
    pub uncertain_frames: usize,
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

/// Installs the handler, unless that has been done. It passes on what is not ours.
pub fn install() -> Result<(), Unsupported> {
    Unsupported::unless(
        kernel_defers_timers(),
        "before Linux 5.10 a timer's signal can interrupt a system call",
    )?;
    let mut earlier = locked(&EARLIER);
    if earlier.is_none() {
        let found = current_action();
        // Another tool may have put our handler back, and it must not call itself.
        if found.sa_sigaction != handle as *const () as usize {
            EARLIER_HANDLER.store(found.sa_sigaction, SeqCst);
        }
        let mut action = found;
        action.sa_sigaction = handle as *const () as usize;
        // Go's runtime uses this signal too, and needs its handler to run on the signal stack.
        action.sa_flags =
            libc::SA_SIGINFO | libc::SA_RESTART | (action.sa_flags & libc::SA_ONSTACK);
        // SAFETY: `handle` has the signature for `SA_SIGINFO`, and the library is never unloaded.
        if unsafe { libc::sigaction(SIGNAL, &action, ptr::null_mut()) } != 0 {
            return Err(Unsupported(io::Error::last_os_error().to_string()));
        }
        *earlier = Some(found);
    }
    Unsupported::unless(!is_displaced(), "another handler has taken SIGURG")
}

/// Puts the earlier action back, unless another handler has taken over and may chain to ours.
pub fn uninstall() {
    if let Some(earlier) = locked(&EARLIER).take_if(|_| !is_displaced()) {
        // SAFETY: it was the action before.
        unsafe { libc::sigaction(SIGNAL, &earlier, ptr::null_mut()) };
    }
}

/// Whether the handler is not, or no longer, ours.
pub fn is_displaced() -> bool {
    current_action().sa_sigaction != handle as *const () as usize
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
            let at = unsafe { Interrupted::from_context(context) };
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
    let earlier = EARLIER_HANDLER.load(SeqCst);
    if earlier != libc::SIG_DFL && earlier != libc::SIG_IGN {
        // SAFETY: it was installed as a handler. One that takes only the number ignores the rest.
        unsafe { mem::transmute::<usize, Handler>(earlier)(signal, info, context) };
    }
}

impl Target {
    /// Runs in the handler.
    fn sample(&mut self, at: Interrupted) -> Option<()> {
        let facts = self.thread.facts.as_ref()?;
        // A signal can outlive its timer, and arrive when the target is another thread's.
        // SAFETY: no precondition.
        let is_mine = facts.os_id == unsafe { libc::syscall(libc::SYS_gettid) } as i32;
        // Once the probes are silent, a thread's end goes unnoticed.
        let is_alive = gate::is_open() && self.thread.is_alive.load(Relaxed);
        (is_mine && is_alive && self.hit.is_none()).then_some(())?;
        let Means { inside, tracer, .. } = self.means;
        // SAFETY: it is this thread's, which has not ended.
        let me = unsafe { inside.threads.current(inside.threads.env_of(facts.address)) };
        let mut locks = [None; LOCKS_PER_THREAD];
        for (place, lock) in locks.iter_mut().zip(&self.locks) {
            *place = (self.holds(me, facts, lock) == Some(true)).then_some(lock.id);
        }
        locks.iter().flatten().next()?;
        let here = tracer.at_signal(me, at)?;
        let is_imprecise = self.means.vm.is_imprecise(here);
        let ahead = tracer.safepoint_ahead(here);
        let position = ahead.unwrap_or_else(|| tracer.outvote(me, here));
        let room = self.frames.len() / 2;
        let frames = tracer.decode(me, position, &mut self.frames[..room]);
        let (stack, rest) = self.frames.split_at_mut(frames);
        let (finer_frames, uncertain_frames) = match (ahead, is_imprecise) {
            (Some(_), false) => (tracer.decode(me, here, &mut rest[..room]), 0),
            (None, true) => (0, tracer.compiled_frames(position, stack)),
            _ => (0, 0),
        };
        self.hit = (frames > 0).then(|| Hit {
            time: clock::now(),
            locks,
            frames,
            finer_frames,
            uncertain_frames,
        });
        Some(())
    }

    fn holds(&self, me: CurrentThread<'_>, facts: &ThreadFacts, lock: &Lock) -> Option<bool> {
        let Means {
            vm,
            inside,
            owner_fields,
            ..
        } = self.means;
        if lock.queue.is_some() {
            let (heap, (owner, id)) = vm.heap.zip(owner_fields).filter(|_| lock.has_waiters())?;
            let owner = heap.object(heap.resolve(lock.object.as_ref()?.handle())?, owner)?;
            return Some(heap.long(owner, id)? == self.thread.id.get());
        }
        let (monitors, monitor) = vm.monitors.zip(lock.monitor())?;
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
