//! The JVMTI environment for the JVM's own events, and where each of them goes.
//!
//! There is one for the life of the process, because a callback may still be under way when its
//! event is turned off.

use std::sync::{Arc, Mutex};

use evtrace_control::options::Group;
use jni_bridge::{Capability, Error, Event, Events, Jni, Jvmti, MethodRef, Obj, Result, Vm};
use once_cell::sync::OnceCell;

use super::{Sources, locked, marker};
use crate::fault::{Site, fenced};
use crate::mechanisms::Mechanisms;

/// What a group needs of JVMTI.
struct Need {
    group: Group,
    mechanism: &'static str,
    blind_to: &'static str,
    capabilities: &'static [Capability],
    events: &'static [Event],
}

const NEEDS: [Need; 5] = [
    Need {
        group: Group::Gc,
        mechanism: "gc",
        blind_to: "collection pauses",
        capabilities: &[Capability::GenerateGarbageCollectionEvents],
        events: &[
            Event::GarbageCollectionStart,
            Event::GarbageCollectionFinish,
        ],
    },
    Need {
        group: Group::ClassUnload,
        mechanism: "class-unload",
        blind_to: "the unloading of classes",
        capabilities: &[Capability::TagObjects, Capability::GenerateObjectFreeEvents],
        events: &[Event::ObjectFree, Event::ClassLoad],
    },
    Need {
        group: Group::ClassLoad,
        mechanism: "class-load",
        blind_to: "the loading of classes",
        capabilities: &[Capability::TagObjects],
        events: &[Event::ClassLoad],
    },
    Need {
        group: Group::Compile,
        mechanism: "compile",
        blind_to: "compiled methods",
        capabilities: &[Capability::GenerateCompiledMethodLoadEvents],
        events: &[Event::CompiledMethodLoad, Event::CompiledMethodUnload],
    },
    Need {
        group: Group::Marker,
        mechanism: "markers",
        blind_to: "markers and spans set from Java",
        capabilities: &[],
        events: &[Event::ClassPrepare],
    },
];

static CURRENT: Mutex<Option<Arc<Sources>>> = Mutex::new(None);

pub(super) fn environment() -> Result<Jvmti> {
    static ENVIRONMENT: OnceCell<Jvmti> = OnceCell::new();
    let create = || {
        let jvmti = Jvmti::new(Vm::known().ok_or(Error::Missing("invocation interface".into()))?)?;
        jvmti.set_callbacks::<Callbacks>().map(|()| jvmti)
    };
    ENVIRONMENT.get_or_try_init(create).copied()
}

/// Sends the events of its groups to `sources`.
pub(super) fn enable(sources: &Arc<Sources>, mechanisms: &mut Mechanisms) {
    *locked(&CURRENT) = Some(Arc::clone(sources));
    let jvmti = sources.jvmti;
    for need in needs(sources) {
        mechanisms.start(need.mechanism, need.blind_to, || {
            for &capability in need.capabilities {
                jvmti.add_capability(capability)?;
            }
            need.events
                .iter()
                .try_for_each(|&event| jvmti.set_event(event, true))
        });
    }
}

pub(super) fn disable(sources: &Sources) {
    // JDK 17 and later deliver the frees that they still owe during this, so it comes first.
    for &event in needs(sources).flat_map(|need| need.events) {
        // It fails only for an event that never came on, or in a JVM that is past its end.
        let _ = sources.jvmti.set_event(event, false);
    }
    locked(&CURRENT).take();
    // SAFETY: a recording is stopped on a Java thread, in native code.
    Vm::known().and_then(|vm| unsafe { vm.with_jni(marker::clear_flags) });
}

fn needs(sources: &Sources) -> impl Iterator<Item = &'static Need> {
    NEEDS.iter().filter(|need| sources.groups.has(need.group))
}

fn with_sources(site: Site, callback: impl FnOnce(&Sources)) {
    let current = locked(&CURRENT).clone();
    if let Some(sources) = current {
        fenced(site, || {
            callback(&sources);
            Some(())
        });
    }
}

struct Callbacks;

// SAFETY: the collector's callbacks read the clock and fill queues.
unsafe impl Events for Callbacks {
    fn gc_start() {
        with_sources(Site::Gc, |sources| sources.pauses.begin());
    }

    fn gc_finish() {
        with_sources(Site::Gc, |sources| {
            sources.pauses.end(&sources.queue);
            sources.poller.wake();
        });
    }

    fn class_load(jni: Jni<'_>, _: Option<Obj<'_>>, class: Obj<'_>) {
        with_sources(Site::Class, |sources| {
            sources.classes.loaded(jni, class, &sources.queue)
        });
    }

    fn class_prepare(jni: Jni<'_>, _: Option<Obj<'_>>, class: Obj<'_>) {
        with_sources(Site::Class, |sources| {
            if let Ok(name) = sources.jvmti.class_name(class) {
                marker::bind_if_marker_class(jni, class, &name);
            }
        });
    }

    fn object_free(tag: u64) {
        with_sources(Site::Class, |sources| {
            sources.classes.freed(tag, &sources.queue)
        });
    }

    fn compiled_method_load(method: MethodRef, address: usize, size: u32) {
        with_sources(Site::Class, |sources| {
            let record = |jni: Jni<'_>| {
                // SAFETY: the JVM keeps the method's class alive during this event.
                unsafe {
                    sources
                        .code
                        .loaded(jni, method, address, size, &sources.queue)
                }
            };
            // SAFETY: the JVM posts this event on a Java thread, in native code.
            Vm::known().and_then(|vm| unsafe { vm.with_jni(record) });
        });
    }

    fn compiled_method_unload(_: MethodRef, address: usize) {
        with_sources(Site::Class, |sources| {
            sources.code.unloaded(address, &sources.queue)
        });
    }
}
