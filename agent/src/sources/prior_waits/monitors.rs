//! Threads that were blocked on a monitor, or in `Object.wait`, when the recording began. JVMTI will
//! not name their monitors, so `ThreadMXBean` is asked.

use std::sync::Arc;
use std::time::Duration;

use evtrace_control::options::Group;
use evtrace_format::{
    Event, EventKind, LockId, Nanos, Owner, SampleSource, StackId, ThreadId, WaitFlags,
};
use jni_bridge::{Jni, Obj, ThreadState};
use rustc_hash::FxHashMap;

use super::{Waiter, for_each_waiter, silent, timeout_in};
use crate::context::prior_waits::Wait;
use crate::context::{Recording, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::jvm::management::{AwaitedMonitor, Management};
use crate::jvm::virtual_threads::Scheduler;
use crate::registry::threads::PlatformThread;

/// Most threads that are blocked at the start get their monitor within this, and then tell of
/// their own waits. That spares the JVM the loading of its management classes.
const GRACE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct MonitorWaits {
    /// Loaded for the first thread that needs it.
    management: Option<jni_bridge::Result<Management>>,
    /// The last owner recorded for each prior wait's monitor.
    owners: FxHashMap<LockId, ThreadId>,
}

/// Whether this is one of the threads that wait for the collector's references in every JVM.
fn awaits_references(waiter: &Waiter<'_>) -> bool {
    let frames = waiter.stack.iter().flat_map(|stack| &stack.frames);
    let mut classes = frames.map(|(method, _)| &method.class.definition.name);
    let caller = classes.find(|&class| class != "java.lang.Object");
    !waiter.state.is_blocked() && caller.is_some_and(|class| class.starts_with("java.lang.ref."))
}

/// On JDK 21 a carrier owns monitors on behalf of its virtual thread.
fn true_owner(jni: Jni<'_>, recording: &Recording, owner: ThreadId) -> Option<ThreadId> {
    let known = recording.registry.threads.platform(owner);
    let Some(carrier) = known.filter(|thread| thread.is_carrier) else {
        return Some(owner);
    };
    jni.scope(|jni| {
        let mounted = Scheduler::get(jni)
            .ok()?
            .mounted_on(jni, carrier.thread())?;
        with_context(Site::Session, |context| {
            context.announce_virtual(jni, mounted)
        })
    })
}

impl MonitorWaits {
    pub fn adopt(&mut self, jni: Jni<'_>, recording: &Recording, threads: &[Arc<PlatformThread>]) {
        let is_blocked =
            |state: ThreadState| recording.records(Group::Monitor) && state.is_blocked();
        if !silent(
            recording,
            threads.iter().map(|thread| &**thread),
            is_blocked,
        )
        .is_empty()
        {
            std::thread::sleep(GRACE);
        }
        let is_waiting = |state| {
            is_blocked(state) || recording.records(Group::Idle) && state.is_in_object_wait()
        };
        for_each_waiter(jni, recording, threads, is_waiting, |waiter| {
            jni.scope(|jni| self.adopt_one(jni, recording, &waiter));
        });
    }

    fn management(&mut self, jni: Jni<'_>, recording: &Recording) -> Option<&Management> {
        let management = self
            .management
            .get_or_insert_with(|| jni.scope(Management::new));
        let tell = |error: &&jni_bridge::Error| {
            recording.outbox.switch_off("earlier-waits", format!("Threads that were blocked on a monitor before tracing began are not shown, nor the monitors of those in Object.wait: {error}."));
        };
        management.as_ref().inspect_err(tell).ok()
    }

    fn adopt_one(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        waiter: &Waiter<'_>,
    ) -> Option<()> {
        let (id, state) = (waiter.thread.id, waiter.state);
        let management = (!awaits_references(waiter))
            .then(|| self.management(jni, recording))
            .flatten();
        let (lock, owner) = match management {
            Some(management) => {
                let monitor = management.awaited_monitor(jni, id)?;
                (
                    identify(jni, recording, waiter.thread.thread(), &monitor)?,
                    monitor
                        .owner
                        .and_then(|owner| true_owner(jni, recording, owner)),
                )
            }
            None if state.is_blocked() => return None,
            None => (
                recording
                    .registry
                    .locks
                    .id_by_hash("[unknown]", id.get() as i32)?,
                None,
            ),
        };
        let (stack, flags) = (
            waiter.stack.as_ref().map(|stack| stack.id),
            WaitFlags::ONGOING,
        );
        let (wait, kind) = match state.is_blocked() {
            true => (
                Wait::Enter(lock),
                EventKind::MonitorEnter {
                    lock,
                    stack,
                    owner,
                    flags,
                },
            ),
            false => (
                Wait::Notification(lock),
                EventKind::MonitorWait {
                    lock,
                    stack,
                    timeout: Nanos(timeout_in(state)),
                    flags,
                },
            ),
        };
        with_context(Site::Session, |context| {
            recording.prior_waits.begin(context, id, wait, kind);
            Some(())
        })
    }

    /// Samples the owners of the monitors of prior waits, which the sampler cannot reach: those that have
    /// changed, or all of them.
    pub fn sample_owners(&mut self, jni: Jni<'_>, recording: &Recording, all: bool) -> Vec<Event> {
        let Some(Ok(management)) = &self.management else {
            return Vec::new();
        };
        let entering = |(thread, wait)| {
            if let Wait::Enter(lock) = wait {
                Some((lock, thread))
            } else {
                None
            }
        };
        let waiters: FxHashMap<LockId, ThreadId> = recording
            .prior_waits
            .all()
            .into_iter()
            .filter_map(entering)
            .collect();
        let sample = |(lock, waiter)| {
            let owner = management.awaited_monitor(jni, waiter)?.owner?;
            let owner = true_owner(jni, recording, owner)?;
            (self.owners.insert(lock, owner) != Some(owner) || all).then_some(())?;
            let stack: Option<StackId> = jni.scope(|jni| {
                recording.registry.with_thread(jni, owner, |thread| {
                    Some(recording.registry.walk(jni, thread)?.id)
                })
            });
            let kind = EventKind::HolderSample {
                lock,
                owner: Owner::Resting(owner),
                stack,
                source: SampleSource::Dump,
                uncertain_frames: 0,
                finer_stack: None,
            };
            Some(Event {
                time: crate::clock::now(),
                thread: None,
                kind,
            })
        };
        waiters.into_iter().filter_map(sample).collect()
    }
}

/// The id of a monitor known by its hash: that of its object, if the object can be found among the
/// locks in use or is the class of the blocked method, and else one for the object to claim later.
fn identify(
    jni: Jni<'_>,
    recording: &Recording,
    thread: JavaThread<'_>,
    monitor: &AwaitedMonitor,
) -> Option<LockId> {
    let jvmti = recording.vm.jvmti;
    let is_it = |object: Obj<'_>| jvmti.hash_code(object) == Ok(monitor.identity_hash);
    let in_use = recording.registry.locks.all().into_iter().find(|lock| {
        jni.scope(|jni| {
            lock.object
                .as_ref()
                .and_then(|object| object.upgrade(jni))
                .is_some_and(is_it)
        })
    });
    let own_class = || {
        let top = *jvmti.stack_trace(Some(thread.object()), 1).ok()?.first()?;
        let class = recording
            .registry
            .classes
            .hold(jni, top.method)
            .filter(|&class| monitor.class == "java.lang.Class" && is_it(class))?;
        recording.registry.monitor_lock(jni, class, || false)
    };
    in_use.or_else(own_class).map(|lock| lock.id).or_else(|| {
        recording
            .registry
            .locks
            .id_by_hash(&monitor.class, monitor.identity_hash)
    })
}
