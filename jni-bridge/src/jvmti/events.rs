//! Event callbacks. Each runs on the thread that the specification names, and none lets a panic out.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use super::{Jvmti, MethodRef, jvmti_call};
use crate::{Jni, Obj, Result};

/// The events that an agent of ours may enable, by their numbers in the specification.
///
/// `ClassFileLoadHook` is left out on purpose. While any environment has it on, HotSpot reopens the
/// jar of each class that it takes from an archive, and crashes if the class is not where it looks:
/// in a multi-release jar (JDK-8343427), or in a jar that has been replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Event {
    VmInit = 50,
    VmDeath = 51,
    ThreadStart = 52,
    ThreadEnd = 53,

    ClassLoad = 55,
    ClassPrepare = 56,
    CompiledMethodLoad = 68,
    CompiledMethodUnload = 69,
    DataDumpRequest = 71,
    MonitorWait = 73,
    MonitorWaited = 74,
    MonitorContendedEnter = 75,
    MonitorContendedEntered = 76,
    GarbageCollectionStart = 81,
    GarbageCollectionFinish = 82,
    ObjectFree = 83,
}

/// What an environment does on each event.
///
/// # Safety
/// `gc_start`, `gc_finish` and `object_free` call nothing of JVMTI: they may run on a thread of the
/// VM while all others are stopped.
#[allow(missing_docs, unused_variables)]
pub unsafe trait Events {
    fn vm_init(jni: Jni<'_>) {}
    fn vm_death(jni: Jni<'_>) {}
    fn thread_start(jni: Jni<'_>, thread: Obj<'_>) {}
    fn thread_end(jni: Jni<'_>, thread: Obj<'_>) {}
    fn class_load(jni: Jni<'_>, thread: Option<Obj<'_>>, class: Obj<'_>) {}
    fn class_prepare(jni: Jni<'_>, thread: Option<Obj<'_>>, class: Obj<'_>) {}
    /// Runs on a Java thread of the VM, which may call JVMTI, while the method's class is alive.
    fn compiled_method_load(method: MethodRef, address: usize, size: u32) {}
    /// The method's class may be gone.
    fn compiled_method_unload(method: MethodRef, address: usize) {}
    fn data_dump_request() {}
    fn monitor_wait(jni: Jni<'_>, thread: Obj<'_>, object: Obj<'_>, timeout_ms: i64) {}
    fn monitor_waited(jni: Jni<'_>, thread: Obj<'_>, object: Obj<'_>, timed_out: bool) {}
    fn monitor_contended_enter(jni: Jni<'_>, thread: Obj<'_>, object: Obj<'_>) {}
    fn monitor_contended_entered(jni: Jni<'_>, thread: Obj<'_>, object: Obj<'_>) {}
    fn gc_start() {}
    fn gc_finish() {}
    fn object_free(tag: u64) {}
}

/// The last barrier: an agent wants to know of its panics, so it catches them itself first.
#[inline]
fn contained(callback: impl FnOnce() -> Option<()>) {
    let _ = catch_unwind(AssertUnwindSafe(callback));
}

type MaybeObj<'a> = Option<Obj<'a>>;

macro_rules! trampoline {
    ($name:ident($($parameter:ident: $type:ty),*) => $($argument:expr),*) => {
        extern "C" fn $name<E: Events>(_: Jvmti $(, $parameter: $type)*) {
            contained(|| {
                E::$name($($argument),*);
                Some(())
            });
        }
    };
}

trampoline!(vm_init(jni: Jni<'_>, _thread: MaybeObj<'_>) => jni);
trampoline!(vm_death(jni: Jni<'_>) => jni);
trampoline!(thread_start(jni: Jni<'_>, thread: MaybeObj<'_>) => jni, thread?);
trampoline!(thread_end(jni: Jni<'_>, thread: MaybeObj<'_>) => jni, thread?);
trampoline!(class_load(jni: Jni<'_>, thread: MaybeObj<'_>, class: MaybeObj<'_>) => jni, thread, class?);
trampoline!(class_prepare(jni: Jni<'_>, thread: MaybeObj<'_>, class: MaybeObj<'_>) => jni, thread, class?);
trampoline!(compiled_method_load(method: MethodRef, size: u32, address: usize) => method, address, size);
trampoline!(compiled_method_unload(method: MethodRef, address: usize) => method, address);
trampoline!(data_dump_request() =>);
trampoline!(monitor_wait(jni: Jni<'_>, thread: MaybeObj<'_>, object: MaybeObj<'_>, timeout: i64) => jni, thread?, object?, timeout);
trampoline!(monitor_waited(jni: Jni<'_>, thread: MaybeObj<'_>, object: MaybeObj<'_>, timed_out: u8) => jni, thread?, object?, timed_out != 0);
trampoline!(monitor_contended_enter(jni: Jni<'_>, thread: MaybeObj<'_>, object: MaybeObj<'_>) => jni, thread?, object?);
trampoline!(monitor_contended_entered(jni: Jni<'_>, thread: MaybeObj<'_>, object: MaybeObj<'_>) => jni, thread?, object?);
trampoline!(gc_start() =>);
trampoline!(gc_finish() =>);
trampoline!(object_free(tag: u64) => tag);

impl Jvmti {
    /// Sends this environment's events to `E`.
    pub fn set_callbacks<E: Events>(self) -> Result<()> {
        // `jvmtiEventCallbacks` has one pointer for each event number, in order.
        const FIRST: usize = Event::VmInit as usize;
        let mut table = [ptr::null::<c_void>(); Event::ObjectFree as usize - FIRST + 1];
        for (event, callback) in [
            (Event::VmInit, vm_init::<E> as *const c_void),
            (Event::VmDeath, vm_death::<E> as _),
            (Event::ThreadStart, thread_start::<E> as _),
            (Event::ThreadEnd, thread_end::<E> as _),
            (Event::ClassLoad, class_load::<E> as _),
            (Event::ClassPrepare, class_prepare::<E> as _),
            (Event::CompiledMethodLoad, compiled_method_load::<E> as _),
            (
                Event::CompiledMethodUnload,
                compiled_method_unload::<E> as _,
            ),
            (Event::DataDumpRequest, data_dump_request::<E> as _),
            (Event::MonitorWait, monitor_wait::<E> as _),
            (Event::MonitorWaited, monitor_waited::<E> as _),
            (
                Event::MonitorContendedEnter,
                monitor_contended_enter::<E> as _,
            ),
            (
                Event::MonitorContendedEntered,
                monitor_contended_entered::<E> as _,
            ),
            (Event::GarbageCollectionStart, gc_start::<E> as _),
            (Event::GarbageCollectionFinish, gc_finish::<E> as _),
            (Event::ObjectFree, object_free::<E> as _),
        ] {
            table[event as usize - FIRST] = callback;
        }
        // SAFETY: each function takes its event's arguments, or the first few. The JVM copies the table.
        unsafe {
            jvmti_call!(
                self,
                SetEventCallbacks,
                table.as_ptr(),
                size_of_val(&table) as i32
            )
        }
    }

    /// Turns an event on or off for all threads.
    pub fn set_event(self, event: Event, on: bool) -> Result<()> {
        self.set_event_for(None, event, on)
    }

    /// Turns an event on or off for one thread, or for all. The two settings are independent.
    pub fn set_event_for(self, thread: Option<Obj<'_>>, event: Event, on: bool) -> Result<()> {
        // SAFETY: a mode, an event number and a live reference or null.
        unsafe {
            jvmti_call!(
                self,
                SetEventNotificationMode,
                i32::from(on),
                event as i32,
                thread
            )
        }
    }
}
