//! The parts of HotSpot that the agent reads directly, each checked against what JNI says.

use std::ptr::NonNull;

use evtrace_hotspot::{
    CallTracer, Frames, Heap, HeapField, Monitors, Peek, Tables, Threads, Unsupported,
};
use jni_bridge::{Jni, Weak};

use super::{Java, Jvm};

/// Compilations that were queued or under way may have ids beyond the newest finished one.
const COMPILATIONS_IN_FLIGHT: u32 = 200;

type Part<T> = Result<&'static T, Unsupported>;

/// Each part, or why it cannot be used.
pub struct Internals {
    pub peek: Part<Peek>,
    pub threads: Part<Threads>,
    pub frames: Part<Frames>,
    pub monitors: Part<Monitors>,
    pub heap: Part<Heap>,
    pub tracer: Part<CallTracer>,
    /// Compilations up to this id may lack debug information between safepoints.
    pub last_imprecise_compilation: u32,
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

        let mut was_exact = true;
        let tracer = keep(|| {
            let tracer = CallTracer::new(library.clone()?, frames.clone()?, peek.clone()?)?;
            // SAFETY: each compilation reads the flag as it begins. It adds debug information only.
            was_exact = unsafe { tables()?.set_flag("DebugNonSafepoints", true) }?;
            Ok(tracer)
        });
        let newest = tracer
            .as_ref()
            .ok()
            .filter(|_| !was_exact)
            .map(|tracer| tracer.newest_compile_id());
        Self {
            monitors: keep(|| Monitors::new(tables()?, threads.clone()?)),
            last_imprecise_compilation: newest.map_or(0, |id| {
                if jvm.from_launch {
                    id
                } else {
                    id + COMPILATIONS_IN_FLIGHT
                }
            }),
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
