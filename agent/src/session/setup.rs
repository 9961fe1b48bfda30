//! Turns the probes on at the start of a recording, and off at its end.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use evtrace_control::options::labels::Surroundings;
use evtrace_control::options::{Group, Options};
use evtrace_format::{Header, Mechanism, ThreadId};
use evtrace_hotspot::Unsupported;
use jni_bridge::{Event, Jni, Obj};

use crate::context::{self, Recording, with_context};
use crate::fault::{self, Site};
use crate::gate;
use crate::jvm::{Jvm, VmAccess, virtual_threads};
use crate::mechanisms::{BY_CHOICE, Mechanisms};
use crate::registry::catalog::code_epoch;
use crate::sources::background::Background;
use crate::sources::hooks::rebind::{self, Natives};
use crate::sources::hooks::{hook_class, notification, redefinition, release};
use crate::sources::observer;
use crate::sources::sampler::{self, signals};
use crate::sources::vm_events::VmEvents;

const BOOKKEEPING: [Event; 7] = [
    Event::ThreadStart,
    Event::ThreadEnd,
    Event::ClassLoad,
    Event::ClassPrepare,
    Event::GarbageCollectionStart,
    Event::GarbageCollectionFinish,
    Event::DataDumpRequest,
];
const CONTENTION: [Event; 2] = [Event::MonitorContendedEntered, Event::MonitorContendedEnter];
const WAITING: [Event; 2] = [Event::MonitorWaited, Event::MonitorWait];

/// A recording whose probes are on.
pub struct Engaged {
    pub recording: Arc<Recording>,
    /// The threads that look at the application, as far as they have started.
    pub background: Vec<Background>,
    pub vm_events: Option<Arc<VmEvents>>,
    pub mechanisms: Vec<Mechanism>,
    pub has_signals: bool,
    /// Whether `LockSupport` is to be patched when the first virtual thread runs.
    pub awaits_virtual_threads: bool,
}

pub fn engage(
    jni: Jni<'_>,
    jvm: &'static Jvm,
    options: Options,
    has_history: bool,
    controller: Option<ThreadId>,
) -> Result<Engaged, String> {
    let java = jvm.java(jni).map_err(|error| error.to_string())?;
    let mut mechanisms = Mechanisms::default();
    let vm = VmAccess::choose(
        jni,
        jvm,
        java,
        options.holders,
        has_history,
        &mut mechanisms,
    );
    let recording = Arc::new(Recording::new(vm, options));
    controller.inspect(|&id| recording.registry.threads.add_own(id));
    context::open(&recording).map_err(|error| {
        vm.release();
        error.to_string()
    })?;
    with_context(Site::Session, |context| {
        context.become_own();
        Some(())
    });
    if let Err(error) = meet_the_jvm(jni, &recording) {
        disengage(jni, &recording);
        return Err(error.to_string());
    }

    let awaits_virtual_threads = hook_java(jni, &recording, &mut mechanisms);
    let has_signals = hook_vm(&recording, &mut mechanisms);
    let own = |thread: Obj<'_>| {
        java.as_thread(jni, thread)
            .and_then(|thread| java.id(jni, thread))
            .map_or((), |id| recording.registry.threads.add_own(id))
    };
    let sampler = mechanisms.start("sampler", "what holders do while others wait", || {
        Background::spawn(
            jni,
            recording.clone(),
            "evtrace-sampler",
            own,
            move |jni, recording, orders| sampler::run(jni, recording, has_signals, orders),
        )
    });
    let observer = mechanisms.start(
        "observer",
        "what threads do while others wait for their work",
        || {
            Background::spawn(
                jni,
                recording.clone(),
                "evtrace-observer",
                own,
                observer::run,
            )
        },
    );
    let lacks_signals = recording.records(Group::Idle) && !hook_class::CONDITIONS.is_applied();
    let signal_watch = lacks_signals.then(|| {
        mechanisms.start(
            "signal-watch",
            "any of the wait to retake a lock after Condition.signal",
            || {
                Background::spawn(
                    jni,
                    recording.clone(),
                    "evtrace-signals",
                    own,
                    observer::signalled::run,
                )
            },
        )
    });
    let vm_events = mechanisms.start(
        "vm-events",
        "safepoints, collections, classes and markers",
        || VmEvents::start(jni, recording.options(), jvm.capabilities, own).map(Arc::new),
    );
    let mut mechanisms = mechanisms.0;
    mechanisms.extend(vm_events.iter().flat_map(|events| events.mechanisms()));
    warn_of(&mechanisms);
    Ok(Engaged {
        recording,
        background: [sampler, observer, signal_watch.flatten()]
            .into_iter()
            .flatten()
            .collect(),
        vm_events,
        mechanisms,
        has_signals,
        awaits_virtual_threads,
    })
}

/// Listens for new threads and classes, and then goes through those that exist.
fn meet_the_jvm(jni: Jni<'_>, recording: &Recording) -> jni_bridge::Result<()> {
    let jvmti = recording.vm.jvmti;
    // Classes may have come and gone unseen since the last recording.
    code_epoch::on_collection();
    BOOKKEEPING
        .iter()
        .try_for_each(|&event| jvmti.set_event(event, true))?;
    redefinition::install(&recording.vm);
    jni.scope(|jni| {
        for thread in recording.vm.java.all_threads(jni)? {
            with_context(Site::Session, |context| {
                context.announce_platform(jni, thread, Some(recording.start()))
            });
        }
        Ok(())
    })?;
    if recording.vm.jvm.capabilities.has_virtual_threads
        && virtual_threads::exist(jni, jvmti, recording.vm.java)
    {
        recording.registry.threads.has_carriers.store(true, SeqCst);
    }
    jni.scope(|jni| {
        for &class in jvmti.loaded_classes(jni)?.iter() {
            recording.registry.classes.add(jni, jvmti, class);
        }
        Ok(())
    })?;
    if recording.records(Group::Monitor) {
        CONTENTION
            .iter()
            .try_for_each(|&event| jvmti.set_event(event, true))?;
    }
    if recording.records(Group::Idle) {
        WAITING
            .iter()
            .try_for_each(|&event| jvmti.set_event(event, true))?;
        recording.begin_hearing_waits();
    }
    Ok(())
}

/// Returns whether virtual threads have been left for later.
fn hook_java(jni: Jni<'_>, recording: &Recording, mechanisms: &mut Mechanisms) -> bool {
    let jvm = recording.vm.jvm;
    let mut bind = |name, blind_to, natives| {
        mechanisms.start(name, blind_to, || rebind::install(jni, jvm, natives))
    };
    let has_parks = recording.records(Group::Park) || recording.records(Group::Idle);
    if has_parks {
        bind("parks", "the locks of java.util.concurrent", Natives::Parks);
    }
    if recording.records(Group::Thread) {
        bind(
            "interrupts",
            "interrupts, who starts a thread, and the exact time of renames",
            Natives::Threads,
        );
    }
    if recording.records(Group::Idle) {
        notification::allow_reading_headers(recording.vm.monitors.is_some());
        bind(
            "notifications",
            "sleeps, and the wait to retake a monitor after notify",
            Natives::Idling,
        );
    }

    let is_free = jvm.patches_freely() || recording.options().recompile;
    let has_virtual_threads = jvm.capabilities.has_virtual_threads && has_parks;
    let must_patch = has_virtual_threads && recording.registry.threads.has_carriers.load(SeqCst);
    let may_patch = is_free
        || must_patch
        || hook_class::CONDITIONS.is_applied()
        || hook_class::VIRTUAL_PARKS.is_applied();
    if recording.records(Group::Idle) {
        mechanisms.start(
            "condition-signals",
            "the first 10 ms or so of a wait to retake a lock after Condition.signal",
            || {
                Unsupported::unless(
                    may_patch,
                    "it would make the JVM recompile everything; recompile=on allows that",
                )
                .map_err(|reason| reason.0)?;
                hook_class::CONDITIONS.apply(jni, jvm)
            },
        );
    }
    let virtual_threads = has_virtual_threads.then(|| {
        mechanisms.start(
            "virtual-threads",
            "virtual threads' waits for the locks of java.util.concurrent",
            || {
                if may_patch {
                    hook_class::VIRTUAL_PARKS.apply(jni, jvm)
                } else {
                    Ok(())
                }
            },
        )
    });
    if virtual_threads.flatten().is_some() && recording.records(Group::Idle) {
        // Only `explain` misses them, and says so itself.
        mechanisms.start("virtual-sleeps", "", || match may_patch {
            true => hook_class::VIRTUAL_SLEEPS.apply(jni, jvm),
            false => Ok(()),
        });
    }
    if recording.records(Group::Idle) && !jvm.capabilities.pins_at_classes {
        mechanisms.start(
            "virtual-class-waits",
            "virtual threads' waits for the initialization of a class",
            || {
                hook_class::VIRTUAL_SLEEPS.apply(jni, jvm)?;
                hook_class::hears_class_waits(jni)
                    .then_some(())
                    .ok_or_else(|| "VirtualThread has no hook for them".to_owned())
            },
        );
    }
    let _ = hook_class::switch(jni, true);
    virtual_threads.flatten().is_some() && !may_patch
}

/// Patches what [`hook_java`] has left until virtual threads are in use.
pub fn patch_late(jni: Jni<'_>, recording: &Recording) -> Result<(), String> {
    let jvm = recording.vm.jvm;
    hook_class::VIRTUAL_PARKS.apply(jni, jvm)?;
    hook_class::switch(jni, true).map_err(|error| error.to_string())?;
    if recording.records(Group::Idle) {
        // The compiled code is gone now, so this costs nothing more. Without it, the watch goes on.
        let _ = hook_class::CONDITIONS.apply(jni, jvm);
        if let Err(error) = hook_class::VIRTUAL_SLEEPS.apply(jni, jvm) {
            let text = format!("Virtual threads' sleeps are not shown: {error}.");
            recording.outbox.switch_off("virtual-sleeps", text);
        }
    }
    Ok(())
}

/// Returns whether holders can be signalled.
fn hook_vm(recording: &Recording, mechanisms: &mut Mechanisms) -> bool {
    let vm = &recording.vm;
    if recording.records(Group::Monitor) {
        mechanisms.start(
            "release-hook",
            "waits for the initialization of a class, or the code that releases a monitor",
            || {
                vm.can_trace()?;
                let inside = vm.inside.ok_or_else(|| Unsupported(BY_CHOICE.to_owned()))?;
                release::install(recording.vm.jvm, inside.threads)
                    .map_err(|error| Unsupported(error.to_string()))
            },
        );
    }
    let blind_to = "the holders of locks that are held for microseconds";
    mechanisms
        .start("signal-sampler", blind_to, || {
            vm.can_trace().and_then(|()| signals::install())
        })
        .is_some()
}

/// One line for all that is off against the user's wish. What `recompile` withholds is no surprise.
fn warn_of(mechanisms: &[Mechanism]) {
    let is_news =
        |reason: &&String| !reason.contains(BY_CHOICE) && !reason.contains("recompile=on");
    let off: Vec<_> = mechanisms
        .iter()
        .filter_map(|mechanism| {
            Some((
                mechanism.name.as_str(),
                mechanism.off.as_ref().filter(is_news)?,
            ))
        })
        .collect();
    if let Some((_, reason)) = off.first() {
        let names: Vec<_> = off.iter().map(|(name, _)| *name).collect();
        fault::say(format!(
            "{reason}; falling back to plain JVMTI for {}. The report says what it cannot see.",
            names.join(", ")
        ));
    }
}

/// Undoes all that can be undone. Rebound methods and patched classes stay, and are idle.
pub fn disengage(jni: Jni<'_>, recording: &Recording) {
    gate::close();
    release::remove();
    redefinition::remove();
    signals::uninstall();
    recording.vm.release();
    let _ = hook_class::switch(jni, false);
    for event in WAITING.iter().chain(&CONTENTION).chain(&BOOKKEEPING) {
        let _ = recording.vm.jvmti.set_event(*event, false);
    }
    context::close(recording);
}

impl Engaged {
    pub fn header(&self, attached: bool) -> Header {
        let property = |name| self.recording.vm.jvmti.property(name).unwrap_or_default();
        Header {
            recording: RandomState::new().hash_one(self.recording.start()).max(1),
            pid: std::process::id(),
            // The arguments may hold secrets.
            program: property(c"sun.java.command")
                .split(' ')
                .next()
                .unwrap_or_default()
                .to_owned(),
            vm_name: property(c"java.vm.name"),
            vm_version: property(c"java.vm.version"),
            agent_version: env!("CARGO_PKG_VERSION").to_owned(),
            attached,
            groups: self.recording.options().groups.names(),
            mechanisms: self.mechanisms.clone(),
            labels: Surroundings::here().labels(&self.recording.options().labels, fault::say),
            ..Header::default()
        }
    }
}
