//! The parts of HotSpot that the agent reads directly, each checked against what JNI says.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use evtrace_hotspot::{
    CallTracer, Frames, Heap, HeapField, Initializations, Monitors, Peek, Tables, Threads,
    Unsupported,
};
use jni_bridge::{Jni, Weak};

use super::{Java, Jvm};

type Part<T> = Result<&'static T, Unsupported>;

/// Each part, or why it cannot be used.
pub struct Internals {
    pub peek: Part<Peek>,
    pub threads: Part<Threads>,
    pub frames: Part<Frames>,
    pub monitors: Part<Monitors>,
    pub heap: Part<Heap>,
    pub initializations: Part<Initializations>,
    pub tracer: Part<CallTracer>,
    /// The flag that makes compilers keep debug information between safepoints.
    pub debug_info: Part<AtomicBool>,
}

fn keep<T>(make: impl FnOnce() -> Result<T, Unsupported>) -> Part<T> {
    make().map(|part| &*Box::leak(Box::new(part)))
}

impl Internals {
    pub(super) fn examine(jni: Jni<'_>, jvm: &Jvm, java: &Java) -> Self {
        let unsupported = |reason: &str| Unsupported(reason.to_owned());
        let library = jvm
            .hotspot
            .ok_or_else(|| unsupported("this JVM is not HotSpot"));
        let tables = library.clone().and_then(|library| {
            Unsupported::unless(
                jvm.capabilities.has_known_internals,
                "this release of HotSpot is not known",
            )?;
            Tables::new(library)
        });
        let tables = || tables.as_ref().map_err(Clone::clone);

        let peek = keep(|| tables().and_then(|_| Peek::open()));
        let threads = keep(|| {
            let address = java
                .current_thread(jni)
                .and_then(|thread| java.address(jni, thread));
            let (address, env) = address
                .zip(NonNull::new(jni.as_raw().cast()))
                .ok_or_else(|| unsupported("threads have no address"))?;
            Threads::new(tables()?, peek.clone()?, address, env)
        });
        let frames = keep(|| {
            threads
                .clone()
                .and_then(|_| Frames::new(tables()?, jvm.capabilities.has_mirror_in_frames))
        });
        let heap = keep(|| {
            let heap = Heap::new(tables()?, peek.clone()?)?;
            Unsupported::unless(
                reads_like_jni(jni, java, &heap) == Some(true),
                "objects are not laid out as expected",
            )?;
            Ok(heap)
        });

        let debug_info = tables().and_then(|tables| {
            // SAFETY: each compilation reads the flag as it begins. It adds debug information only.
            unsafe { tables.switch("DebugNonSafepoints") }
        });
        let tracer = keep(|| {
            let tracer = CallTracer::new(library.clone()?, frames.clone()?, peek.clone()?)?;
            debug_info.clone().map(|_| tracer)
        });
        let monitors = keep(|| Monitors::new(tables()?, threads.clone()?));
        let initializations = keep(|| {
            let (heap, has_handles) = (heap.clone().ok(), jvm.capabilities.has_mirror_handles);
            Initializations::new(
                tables()?,
                peek.clone()?,
                threads.clone()?,
                monitors.clone()?,
                heap,
                has_handles,
            )
        });
        Self {
            monitors,
            initializations,
            debug_info,
            peek,
            threads,
            frames,
            heap,
            tracer,
        }
    }
}

/// Reads the current thread's id and name both ways. A collection in between spoils one attempt.
fn reads_like_jni(jni: Jni<'_>, java: &Java, heap: &Heap) -> Option<bool> {
    let (thread, name_field) = (java.current_thread(jni)?, java.thread_name?);
    let id = java.id(jni, thread)?.get();
    // SAFETY: an object field of `Thread`.
    let name = Weak::new(jni, unsafe { jni.get_object(thread.object(), name_field) }?).ok()?;
    let thread = Weak::new(jni, thread.object()).ok()?;
    let agrees = || {
        let object = heap.resolve(thread.handle())?;
        let same_name = heap.object(object, HeapField::from_id(name_field.bits()))?
            == heap.resolve(name.handle())?;
        Some(same_name && heap.long(object, HeapField::from_id(java.thread_id.bits()))? == id)
    };
    Some((0..3).any(|_| agrees() == Some(true)))
}
