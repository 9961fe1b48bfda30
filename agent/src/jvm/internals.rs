//! The parts of HotSpot that the agent reads directly, each after its trial.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use evtrace_hotspot::{
    CallTracer, Frames, Heap, Initializations, Monitors, Peek, Tables, Threads, Unsupported,
};
use jni_bridge::Jni;

use super::{Java, Jvm, trials};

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
    pub(super) fn examine(jni: Jni<'_>, jvm: &'static Jvm, java: &Java) -> Self {
        let unsupported = |reason: &str| Unsupported(reason.to_owned());
        let library = jvm
            .hotspot
            .ok_or_else(|| unsupported("this JVM is not HotSpot"));
        let tables = library.clone().and_then(Tables::new);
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
        let inside = || Ok::<_, Unsupported>((peek.clone()?, threads.clone()?));
        let frames = keep(|| Frames::new(tables()?, jvm.capabilities.has_mirror_in_frames));
        let frames = frames.and_then(|it| trials::frames(jni, jvm, inside()?, it).map(|()| it));
        let heap = keep(|| Heap::new(tables()?, peek.clone()?));
        let heap = heap.and_then(|it| trials::heap(jni, java, it).map(|()| it));

        let debug_info = tables().and_then(|tables| {
            // SAFETY: each compilation reads the flag as it begins. It adds debug information only.
            unsafe { tables.switch("DebugNonSafepoints") }
        });
        let tracer = keep(|| {
            let tracer = CallTracer::new(library.clone()?, frames.clone()?, peek.clone()?)?;
            debug_info.clone().map(|_| tracer)
        });
        let tracer =
            tracer.and_then(|it| trials::tracer(jni, jvm, threads.clone()?, it).map(|()| it));
        let monitors = keep(|| {
            let mut monitors = Monitors::new(tables()?, threads.clone()?)?;
            trials::monitors(jni, jvm, inside()?, &mut monitors).map(|()| monitors)
        });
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
