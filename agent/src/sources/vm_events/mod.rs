//! What the JVM itself does: safepoints, collection pauses, classes, compiled code and inflation.
//! Markers from Java are here too, since finding their class takes the same class events.
//!
//! These events have a JVMTI environment of their own, so a group that is off enables nothing, and
//! their tags and settings never meet those of the lock probes. Callbacks fill a bounded queue that
//! the writer drains. One thread, `evtrace-vm`, reads the JVM's log and the heap's size; it does no
//! I/O that could stall, so the log is consumed even when the disk hangs.

mod callbacks;
mod classes;
mod code;
mod diagnostic;
mod marker;
mod pauses;
mod poller;
mod queue;
mod safepoints;

use std::sync::{Arc, Mutex};

use evtrace_control::options::{Group, Groups, Options};
use evtrace_format::{Event, Mechanism, Nanos};
use jni_bridge::{Jni, Jvmti, Obj};

use crate::clock::now;
use crate::jvm::Capabilities;
use crate::mechanisms::Mechanisms;
use crate::registry::catalog::Catalog;
use crate::sync::locked;
use crate::writer::Backlog;
use classes::Classes;
use code::CompiledCode;
use pauses::Pauses;
use poller::Poller;
use queue::Queue;
use safepoints::Safepoints;

/// The JVM's events during one recording.
pub struct VmEvents {
    sources: Arc<Sources>,
    mechanisms: Vec<Mechanism>,
    /// The time before which the last drain said that nothing more would come.
    promised: Mutex<Option<Nanos>>,
}

/// All that the callbacks and the polling thread share. It holds no JNI reference, so any thread
/// may be the last to drop it.
struct Sources {
    jvmti: Jvmti,
    groups: Groups,
    queue: Queue,
    classes: Classes,
    code: CompiledCode,
    pauses: Pauses,
    safepoints: Safepoints,
    poller: Poller,
}

impl VmEvents {
    /// Begins to collect the groups that are on. `created` sees the polling thread before it runs.
    pub fn start(
        jni: Jni<'_>,
        options: &Options,
        capabilities: Capabilities,
        created: impl FnOnce(Obj<'_>),
    ) -> jni_bridge::Result<Self> {
        let (jvmti, groups) = (callbacks::environment()?, options.groups);
        let share = |parts: u64| (options.memory / parts) as usize;
        let sources = Arc::new(Sources {
            jvmti,
            groups,
            queue: Queue::new(share(16)),
            classes: Classes::new(jvmti, groups, share(8)),
            code: CompiledCode::new(jvmti, share(16)),
            pauses: Pauses::default(),
            safepoints: Safepoints::default(),
            poller: Poller::default(),
        });
        if [Group::Safepoint, Group::Gc, Group::Inflation]
            .iter()
            .any(|&group| groups.has(group))
        {
            Poller::spawn(jni, &sources, created)?;
        }
        let mut mechanisms = Mechanisms::default();
        sources
            .safepoints
            .start(jni, jvmti, options, capabilities, &mut mechanisms);
        callbacks::enable(&sources, &mut mechanisms);
        sources.meet_loaded_classes(jni);
        Ok(Self {
            sources,
            mechanisms: mechanisms.0,
            promised: Mutex::default(),
        })
    }

    /// For the trace's header.
    pub fn mechanisms(&self) -> Vec<Mechanism> {
        self.mechanisms.clone()
    }

    /// Leaves the JVM as it was found. One more [`drain`](Backlog::drain) gives the rest.
    pub fn stop(&self, jni: Jni<'_>) {
        let Sources {
            queue,
            pauses,
            safepoints,
            poller,
            ..
        } = &*self.sources;
        callbacks::disable(&self.sources);
        pauses.measure(jni, queue);
        safepoints.stop(jni, queue);
        poller.stop();
    }
}

impl Backlog for VmEvents {
    /// A pause is learnt of only when it ends, so the time returned can lie well in the past.
    fn drain(&self, catalog: &Catalog, out: &mut Vec<Event>) -> Nanos {
        let (horizon, first) = (self.sources.poller.horizon(), out.len());
        self.sources.queue.drain(catalog, out);
        keep_promise(&mut locked(&self.promised), horizon, &mut out[first..]);
        horizon.unwrap_or(Nanos(u64::MAX))
    }
}

impl Sources {
    fn tracks_classes(&self) -> bool {
        self.groups.has(Group::ClassLoad) || self.groups.has(Group::ClassUnload)
    }

    fn meet_loaded_classes(&self, jni: Jni<'_>) {
        let wants_markers = self.groups.has(Group::Marker);
        if !self.tracks_classes() && !wants_markers {
            return;
        }
        jni.scope(|jni| {
            for &class in self
                .jvmti
                .loaded_classes(jni)
                .iter()
                .flat_map(|classes| classes.iter())
            {
                let Ok(name) = self.jvmti.class_name(class) else {
                    continue;
                };
                if self.tracks_classes() {
                    jni.scope_with(class, |jni, class| self.classes.see(jni, class, &name));
                }
                if wants_markers {
                    marker::bind_if_marker_class(jni, class, &name);
                }
            }
        });
    }
}

/// Moves `events` up to the last horizon, and notes the next. On a starved machine the VM thread
/// can log a safepoint later than the poller allows for.
fn keep_promise(promised: &mut Option<Nanos>, horizon: Option<Nanos>, events: &mut [Event]) {
    let earliest = std::mem::replace(promised, horizon).unwrap_or_default();
    for event in events {
        event.time = event.time.max(earliest);
    }
}

#[cfg(test)]
mod tests {
    use evtrace_format::EventKind;

    use super::*;

    #[test]
    fn a_pause_that_is_logged_late_stays_behind_the_horizon_already_given() {
        let mut promised = None;
        let mut drain = |horizon, times: [u64; 2]| {
            let mut events = times.map(|time| Event {
                time: Nanos(time),
                thread: None,
                kind: EventKind::GcStart,
            });
            keep_promise(&mut promised, Some(Nanos(horizon)), &mut events);
            events.map(|event| event.time.0)
        };
        assert_eq!(drain(100, [10, 20]), [10, 20]);
        assert_eq!(drain(200, [90, 110]), [100, 110]);
    }
}
