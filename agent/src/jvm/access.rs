//! The means by which the agent may look into the JVM: always JNI and JVMTI, and those of its
//! internals that have passed their checks and that the user allows.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use evtrace_control::options::Holders;

use evtrace_hotspot::{
    CallTracer, Frames, Heap, Initializations, Monitors, Peek, Position, Threads, Unsupported,
};
use jni_bridge::{Jni, Jvmti};

use super::{Internals, Java, Jvm};
use crate::mechanisms::{BY_CHOICE, Mechanisms};

/// Compilations that were queued or under way may have ids beyond the newest finished one.
const COMPILATIONS_IN_FLIGHT: u32 = 200;

/// Access to the VM's threads, on which everything else here builds.
#[derive(Clone, Copy)]
pub struct Inside {
    pub peek: &'static Peek,
    pub threads: &'static Threads,
}

#[derive(Clone, Copy)]
pub struct VmAccess {
    pub jvm: &'static Jvm,
    pub jvmti: Jvmti,
    pub java: &'static Java,
    pub inside: Option<Inside>,
    pub frames: Option<&'static Frames>,
    pub monitors: Option<&'static Monitors>,
    pub heap: Option<&'static Heap>,
    pub initializations: Option<&'static Initializations>,
    pub tracer: Option<&'static CallTracer>,
    /// Compilations up to this id may lack debug information between safepoints.
    last_imprecise_compilation: u32,
    /// The JVM's flag for that information, if it is we who turned it on.
    debug_info: Option<&'static AtomicBool>,
    refusal: Option<&'static Unsupported>,
}

impl VmAccess {
    /// Whether the code has no debug information at `position`.
    pub fn is_imprecise(&self, position: Position) -> bool {
        let place = self
            .tracer
            .and_then(|tracer| tracer.between_safepoints(position));
        place.is_some_and(|(id, _)| id <= self.last_imprecise_compilation)
    }

    /// `has_history` says that the application has been running. Follow it with [`Self::release`].
    pub fn choose(
        jni: Jni<'_>,
        jvm: &'static Jvm,
        java: &'static Java,
        holders: Holders,
        has_history: bool,
        mechanisms: &mut Mechanisms,
    ) -> Self {
        let internals = (holders == Holders::Full).then(|| jvm.internals(jni, java));
        let allowed = || internals.ok_or_else(|| Unsupported(BY_CHOICE.to_owned()));
        let frames = mechanisms.start("stack-key", "", || allowed()?.frames.clone());
        let monitors = mechanisms.start(
            "owner-read",
            "a monitor's owner at the moment that a thread blocks",
            || allowed()?.monitors.clone(),
        );
        let inside = |internals: &'static Internals| {
            Some(Inside {
                peek: internals.peek.clone().ok()?,
                threads: internals.threads.clone().ok()?,
            })
        };
        let tracer = internals.and_then(|internals| internals.tracer.clone().ok());
        let debug_info = internals
            .and_then(|internals| internals.debug_info.clone().ok())
            .filter(|flag| tracer.is_some() && !flag.swap(true, SeqCst));
        let last_imprecise_compilation =
            tracer.filter(|_| debug_info.is_some()).map_or(0, |tracer| {
                tracer.newest_compile_id()
                    + if has_history {
                        COMPILATIONS_IN_FLIGHT
                    } else {
                        0
                    }
            });
        Self {
            jvm,
            jvmti: jvm.jvmti,
            java,
            inside: internals.and_then(inside),
            frames,
            monitors,
            initializations: internals.and_then(|internals| internals.initializations.clone().ok()),
            heap: internals.and_then(|internals| internals.heap.clone().ok()),
            tracer,
            last_imprecise_compilation,
            debug_info,
            refusal: internals.and_then(|internals| internals.tracer.as_ref().err()),
        }
    }

    /// Undoes what choosing has changed in the JVM.
    pub fn release(&self) {
        self.debug_info.inspect(|flag| flag.store(false, SeqCst));
    }

    /// Whether stacks can be taken without JVMTI, as hooks and signal handlers need.
    pub fn can_trace(&self) -> Result<(), Unsupported> {
        match (self.tracer, self.refusal) {
            (Some(_), _) => Ok(()),
            (None, Some(refusal)) => Err(refusal.clone()),
            (None, None) => Err(Unsupported(BY_CHOICE.to_owned())),
        }
    }
}
