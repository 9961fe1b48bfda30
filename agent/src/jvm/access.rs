//! Chooses the mechanisms of one recording, and words what is lost for each that stays off.

use evtrace_control::options::{Holders, Options};
use evtrace_format::Mechanism;
use evtrace_hotspot::{CallTracer, Frames, Heap, Monitors, Peek, Position, Threads, Unsupported};
use jni_bridge::Jni;

use crate::fault;
use crate::jvm::{Java, Jvm};

/// The mechanisms that were tried, for the trace's header.
#[derive(Default)]
pub struct Mechanisms(pub Vec<Mechanism>);

impl Mechanisms {
    /// Starts a mechanism and notes the outcome.
    pub fn start<T, E: ToString>(
        &mut self,
        name: &str,
        blind_to: &str,
        start: impl FnOnce() -> Result<T, E>,
    ) -> Option<T> {
        let outcome = if fault::check_fails(name) {
            Err("its start-up check failed".to_owned())
        } else {
            start().map_err(|error| error.to_string())
        };
        self.0.push(Mechanism {
            name: name.to_owned(),
            off: outcome.as_ref().err().cloned(),
            blind_to: blind_to.to_owned(),
        });
        outcome.ok()
    }
}

/// The reason given for what the user chose to leave off, which deserves no warning.
pub const BY_CHOICE: &str = "holders=safe";

/// Access to the VM's threads, on which everything else here builds.
#[derive(Clone, Copy)]
pub struct Inside {
    pub peek: &'static Peek,
    pub threads: &'static Threads,
}

/// The VM's internals that this recording may use.
#[derive(Clone, Copy, Default)]
pub struct Engines {
    pub inside: Option<Inside>,
    pub frames: Option<&'static Frames>,
    pub monitors: Option<&'static Monitors>,
    pub heap: Option<&'static Heap>,
    pub tracer: Option<&'static CallTracer>,
    /// Compilations up to this id may lack debug information between safepoints.
    last_vague_compilation: u32,
    refusal: Option<&'static Unsupported>,
}

impl Engines {
    /// Whether the code has no debug information at `position`.
    pub fn is_vague(&self, position: Position) -> bool {
        let place = self
            .tracer
            .and_then(|tracer| tracer.between_safepoints(position));
        place.is_some_and(|(id, _)| id <= self.last_vague_compilation)
    }

    pub fn choose(
        jni: Jni<'_>,
        jvm: &'static Jvm,
        java: &Java,
        options: &Options,
        mechanisms: &mut Mechanisms,
    ) -> Self {
        let internals = (options.holders == Holders::Full).then(|| jvm.internals(jni, java));
        let allowed = || internals.ok_or_else(|| Unsupported(BY_CHOICE.to_owned()));
        let frames = mechanisms.start("stack-key", "", || allowed()?.frames.clone());
        let monitors = mechanisms.start(
            "owner-read",
            "a monitor's owner at the moment that a thread blocks",
            || allowed()?.monitors.clone(),
        );
        let Some(internals) = internals else {
            return Self::default();
        };
        let inside = internals
            .peek
            .as_ref()
            .ok()
            .zip(internals.threads.as_ref().ok());
        Self {
            inside: inside.map(|(peek, threads)| Inside { peek, threads }),
            frames,
            monitors,
            heap: internals.heap.clone().ok(),
            tracer: internals.tracer.clone().ok(),
            last_vague_compilation: internals.last_vague_compilation,
            refusal: internals.tracer.as_ref().err(),
        }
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
