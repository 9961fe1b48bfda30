//! HotSpot's `JavaThread`: the structure behind a platform thread.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use crate::{MonitorAddress, Peek, Registers, Tables, Unsupported, read};

/// The address of a `JavaThread`, as `Thread.eetop` holds it. It dangles once the thread ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadAddress(pub usize);

/// What kind of code a thread runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Java code, or a leaf call from it. No safepoint can begin.
    Java,
    /// The VM's own code. No safepoint can begin.
    Vm,
    /// Native code, which may be asleep in a system call.
    Native,
    /// It waits within the VM, or is between two of these states.
    Blocked,
}

/// What stays the same for a thread's life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadFacts {
    /// Its `JavaThread`.
    pub address: ThreadAddress,
    /// The addresses of its stack.
    pub stack: Range<usize>,
    /// The kernel's id for it.
    pub os_id: i32,
}

/// The layout of `JavaThread` in this JVM.
pub struct Threads {
    size: usize,
    pub(crate) jni_env: usize,
    anchor: usize,
    pub(crate) anchor_sp: usize,
    pub(crate) anchor_pc: usize,
    pub(crate) anchor_fp: usize,
    state: usize,
    /// The values of that field in native, VM and Java code.
    states: [usize; 3],
    stack_base: usize,
    stack_size: usize,
    os_thread: usize,
    os_id: usize,
    pending_monitor: usize,
    waiting_monitor: usize,
    exception: Option<usize>,
    owner_id: Option<usize>,
    mounted: Option<usize>,
}

impl Threads {
    /// Learns the layout, and checks it on the calling thread, which is in native code.
    pub fn new(
        tables: &Tables,
        peek: &Peek,
        address: ThreadAddress,
        env: NonNull<c_void>,
    ) -> Result<Self, Unsupported> {
        let field =
            |name: &str| tables.get(&[&format!("JavaThread::{name}"), &format!("Thread::{name}")]);
        let state = |name| tables.get(&[&format!("_thread_in_{name}")]);
        let threads = Self {
            size: tables.get(&["JavaThread"])?,
            jni_env: (env.as_ptr() as usize).wrapping_sub(address.0),
            anchor: field("_anchor")?,
            anchor_sp: tables.get(&["JavaFrameAnchor::_last_Java_sp"])?,
            anchor_pc: tables.get(&["JavaFrameAnchor::_last_Java_pc"])?,
            anchor_fp: tables.get(&["JavaFrameAnchor::_last_Java_fp"])?,
            state: tables.place::<u32>(&["JavaThread::_thread_state"])?,
            states: [state("native")?, state("vm")?, state("Java")?],
            stack_base: field("_stack_base")?,
            stack_size: field("_stack_size")?,
            os_thread: field("_osthread")?,
            os_id: tables.get(&["OSThread::_thread_id"])?,
            pending_monitor: field("_current_pending_monitor")?,
            waiting_monitor: field("_current_waiting_monitor")?,
            exception: tables.get(&["ThreadShadow::_pending_exception"]).ok(),
            owner_id: field("_monitor_owner_id").ok(),
            mounted: field("_jvmti_vthread").ok(),
        };
        // SAFETY: no precondition.
        let os_id = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
        let on_stack = &raw const os_id as usize;
        let recognized = threads.jni_env < threads.size
            && threads.activity(peek, address) == Some(Activity::Native)
            && threads
                .facts(peek, address)
                .is_some_and(|facts| facts.os_id == os_id && facts.stack.contains(&on_stack));
        Unsupported::unless(recognized, "the JVM's threads are not laid out as expected")?;
        Ok(threads)
    }

    /// The calling thread.
    ///
    /// # Safety
    /// `env` is the calling thread's `JNIEnv`, and the result is dropped before the thread detaches.
    #[inline]
    pub unsafe fn current(&self, env: *const c_void) -> CurrentThread<'_> {
        CurrentThread {
            layout: self,
            address: env as usize - self.jni_env,
            local: PhantomData,
        }
    }

    /// The `JNIEnv` of a thread.
    pub fn env_of(&self, thread: ThreadAddress) -> *const c_void {
        (thread.0 + self.jni_env) as *const c_void
    }

    /// Reads the facts of any thread. They are garbage if it has ended.
    pub fn facts(&self, peek: &Peek, address: ThreadAddress) -> Option<ThreadFacts> {
        let base = peek.word(address.0 + self.stack_base)?;
        let stack = base.checked_sub(peek.word(address.0 + self.stack_size)?)?..base;
        let os_id = peek.int(
            peek.word(address.0 + self.os_thread)?
                .checked_add(self.os_id)?,
        )? as i32;
        Some(ThreadFacts {
            address,
            stack,
            os_id,
        })
    }

    /// The monitor that any thread waits on.
    pub fn waiting_monitor(&self, peek: &Peek, thread: ThreadAddress) -> Option<MonitorAddress> {
        MonitorAddress::new(peek.word(thread.0 + self.waiting_monitor)?)
    }

    /// Where the Java frames of any thread end, while it runs other code.
    pub(crate) fn last_java_sp(&self, peek: &Peek, thread: ThreadAddress) -> Option<usize> {
        peek.word(thread.0 + self.anchor + self.anchor_sp)
    }

    /// What any thread is doing.
    pub fn activity(&self, peek: &Peek, thread: ThreadAddress) -> Option<Activity> {
        peek.int(thread.0 + self.state)
            .map(|state| self.activity_of(state))
    }

    #[inline]
    fn activity_of(&self, state: u32) -> Activity {
        match self.states.map(|known| known == state as usize) {
            [true, _, _] => Activity::Native,
            [_, true, _] => Activity::Vm,
            [_, _, true] => Activity::Java,
            _ => Activity::Blocked,
        }
    }

    /// The monitor that any thread is blocked on.
    pub fn pending_monitor(&self, peek: &Peek, thread: ThreadAddress) -> Option<MonitorAddress> {
        MonitorAddress::new(peek.word(thread.0 + self.pending_monitor)?)
    }

    /// The handle of the virtual thread that is mounted on a carrier, or else of the carrier or of
    /// nothing. It stays while the virtual thread switches to its carrier to use the scheduler.
    pub fn mounted_handle(&self, peek: &Peek, carrier: ThreadAddress) -> Option<usize> {
        peek.word(carrier.0 + self.mounted?)
    }

    /// The Java id under which any thread owns monitors, from JDK 24 on.
    pub fn owner_id(&self, peek: &Peek, thread: ThreadAddress) -> Option<u64> {
        peek.word(thread.0 + self.owner_id?).map(|id| id as u64)
    }

    pub(crate) fn has_owner_ids(&self) -> bool {
        self.owner_id.is_some()
    }
}

/// The calling thread, whose structure and stack can be read directly.
#[derive(Clone, Copy)]
pub struct CurrentThread<'a> {
    pub(crate) layout: &'a Threads,
    address: usize,
    local: PhantomData<*const ()>,
}

impl CurrentThread<'_> {
    #[inline]
    fn field<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the offset is that of a `T` in this thread's own structure.
        unsafe { read(self.address + offset) }
    }

    /// Its `JavaThread`.
    #[inline]
    pub fn address(self) -> ThreadAddress {
        ThreadAddress(self.address)
    }

    /// What it was doing when the JVM called us, or a signal came.
    #[inline]
    pub fn activity(self) -> Activity {
        self.layout.activity_of(self.field(self.layout.state))
    }

    /// Whether an exception is pending, which JNI tells only after a transition into the VM.
    #[inline]
    pub fn has_exception(self) -> Option<bool> {
        Some(self.field::<usize>(self.layout.exception?) != 0)
    }

    /// The monitor that it is blocked on.
    #[inline]
    pub fn pending_monitor(self) -> Option<MonitorAddress> {
        MonitorAddress::new(self.field(self.layout.pending_monitor))
    }

    /// The offsets of its other words that name that monitor.
    pub(crate) fn mentions_of_pending_monitor(self) -> impl Iterator<Item = usize> {
        let monitor = self.pending_monitor();
        let offsets = (0..monitor.map_or(0, |_| self.layout.size / 8)).map(|word| word * 8);
        offsets.filter(move |&offset| {
            offset != self.layout.pending_monitor
                && MonitorAddress::new(self.field(offset)) == monitor
        })
    }

    /// The monitor that it waits on, until it has taken it again.
    #[inline]
    pub fn waiting_monitor(self) -> Option<MonitorAddress> {
        MonitorAddress::new(self.field(self.layout.waiting_monitor))
    }

    /// The Java id under which it owns monitors, from JDK 24 on: that of its virtual thread, if it has one.
    #[inline]
    pub fn owner_id(self) -> Option<u64> {
        self.layout.owner_id.map(|offset| self.field(offset))
    }

    /// The part of its stack that is in use by the caller and the caller's callers.
    #[inline]
    pub(crate) fn stack(self) -> Stack {
        let here = 0u8;
        let (low, base): (usize, usize) =
            (&raw const here as usize, self.field(self.layout.stack_base));
        // On a signal stack or a coroutine, nothing between here and the base is known to be mapped.
        let is_own = base.wrapping_sub(low) <= self.field(self.layout.stack_size);
        Stack {
            low,
            length: if is_own {
                (base - low).saturating_sub(7)
            } else {
                0
            },
        }
    }

    #[inline]
    pub(crate) fn anchor_address(self) -> usize {
        self.address + self.layout.anchor
    }

    /// Where it left Java code, if it has. The pc may be 0, and is then just below the sp.
    #[inline]
    pub(crate) fn anchor(self) -> Option<Registers> {
        let word = |offset| self.field(self.layout.anchor + offset);
        let sp = word(self.layout.anchor_sp);
        (sp != 0).then(|| Registers {
            pc: word(self.layout.anchor_pc),
            sp,
            fp: word(self.layout.anchor_fp),
        })
    }
}

/// Words of the calling thread's stack, read only within its bounds.
#[derive(Clone, Copy)]
pub(crate) struct Stack {
    low: usize,
    length: usize,
}

impl Stack {
    /// The word `index` places above `address`.
    #[inline(always)]
    pub(crate) fn word(self, address: usize, index: isize) -> Option<usize> {
        let address = address.wrapping_add_signed(index * 8);
        // SAFETY: it is within the used part of this thread's stack, and aligned.
        (address.wrapping_sub(self.low) < self.length && address.is_multiple_of(8))
            .then(|| unsafe { read(address) })
    }
}
