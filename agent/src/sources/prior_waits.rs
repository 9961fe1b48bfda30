//! Finds the waits that began before the recording did, and looks for their ends and their locks'
//! owners. It runs on the controller's thread.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use evtrace_control::options::Group;
use evtrace_format::{
    Event, EventKind, LockId, Nanos, Owner, SampleSource, StackId, ThreadId, WaitFlags,
};
use jni_bridge::{Jni, Obj, ThreadState};
use rustc_hash::FxHashMap;

use crate::context::prior_waits::Wait;
use crate::context::{Recording, with_context};
use crate::fault::Site;
use crate::jvm::management::{AwaitedMonitor, Management};
use crate::jvm::{JavaThread, virtual_threads};
use crate::registry::locks::Blocker;

/// Most threads that are blocked at the start get their monitor within this, and then tell of
/// their own waits. That spares the JVM the loading of its management classes.
const GRACE: Duration = Duration::from_millis(20);
/// On JDK 8 and 11 another thread's stack takes a safepoint, so only this many idle ones are taken.
const MOST_IDLE_STACKS: usize = 100;
/// So does an unmounted virtual thread's on JDK 21, and there can be a million.
const MOST_VIRTUAL_STACKS: usize = 200;

#[derive(Default)]
pub struct Finder {
    management: Option<Management>,
    /// The last owner recorded for each prior wait's monitor.
    owners: FxHashMap<LockId, ThreadId>,
    idle_stacks: usize,
    virtual_stacks: usize,
}

impl Finder {
    /// Finds the threads that are waiting already.
    pub fn adopt(&mut self, jni: Jni<'_>, recording: &Recording, has_history: bool) {
        let threads = recording.registry.threads.all_platform();
        let silent = || {
            let silent = threads
                .iter()
                .filter(|thread| !thread.is_carrier && !thread.has_spoken.load(SeqCst));
            silent.filter_map(|thread| {
                Some((
                    thread,
                    recording
                        .vm
                        .jvmti
                        .thread_state(thread.thread().object())
                        .ok()?,
                ))
            })
        };
        for (thread, _) in silent().filter(|(_, state)| state.is_parked()) {
            jni.scope(|jni| self.adopt_park(jni, thread.thread(), false));
        }
        if !has_history {
            return;
        }
        let is_any_blocked =
            || recording.records(Group::Monitor) && silent().any(|(_, state)| state.is_blocked());
        if is_any_blocked() {
            std::thread::sleep(GRACE);
        }
        if is_any_blocked() {
            match jni.scope(Management::new) {
                Ok(management) => self.management = Some(management),
                Err(error) => recording.notice(format!("Threads that were blocked on a monitor before tracing began are not shown: {error}.")),
            }
            for (thread, state) in
                silent().filter(|(_, state)| state.is_blocked() || state.is_in_object_wait())
            {
                jni.scope(|jni| self.adopt_monitor(jni, recording, thread.thread(), state));
            }
        }
        if recording.registry.threads.has_carriers.load(SeqCst) {
            self.adopt_virtual(jni, recording);
        }
        // One that spoke just before its wait was entered here could not end it.
        with_context(Site::Session, |context| {
            threads
                .iter()
                .filter(|thread| thread.has_spoken.load(SeqCst))
                .for_each(|thread| recording.prior_waits.end(context, thread.id));
            Some(())
        });
    }

    fn adopt_virtual(&mut self, jni: Jni<'_>, recording: &Recording) {
        let mut blocked = 0;
        let is_whole = virtual_threads::for_each(jni, recording.vm.java, |jni, thread| {
            let has_spoken = recording
                .vm
                .java
                .id(jni, thread)
                .and_then(|id| recording.registry.threads.virtual_thread(jni, id))
                .is_some();
            match recording.vm.jvmti.thread_state(thread.object()) {
                Ok(state) if !has_spoken && state.is_parked() => {
                    self.adopt_park(jni, thread, true);
                }
                Ok(state) if !has_spoken && state.is_blocked() => blocked += 1,
                _ => {}
            }
        });
        if blocked > 0 {
            recording.notice(format!("{blocked} virtual threads were blocked on a monitor when tracing began; the JVM does not say on which, so those waits are not shown."));
        }
        if let Some(bare @ 1..) = self.virtual_stacks.checked_sub(MOST_VIRTUAL_STACKS) {
            recording.notice(format!("{bare} of the virtual threads that were waiting when tracing began are shown without a stack, since taking each would pause the JVM."));
        }
        if !is_whole {
            recording.notice("Not all virtual threads could be listed, so some waits that began before tracing are not shown.".to_owned());
        }
    }

    fn adopt_park(&mut self, jni: Jni<'_>, thread: JavaThread<'_>, is_virtual: bool) -> Option<()> {
        with_context(Site::Session, |context| {
            let recording = context.recording;
            let blocker = recording
                .vm
                .java
                .park_blocker(jni, thread)
                .and_then(|object| {
                    context
                        .local
                        .locks
                        .blocker(jni, &recording.registry, object)
                });
            let lock = if let Some(Blocker::Lock(lock)) = &blocker {
                Some(lock.clone())
            } else {
                None
            };
            let group = if lock.is_some() {
                Group::Park
            } else {
                Group::Idle
            };
            (recording.records(group) && (lock.is_some() || !is_virtual)).then_some(())?;
            self.idle_stacks += usize::from(lock.is_none());
            self.virtual_stacks += usize::from(is_virtual);
            let has_stack = match is_virtual {
                true => self.virtual_stacks <= MOST_VIRTUAL_STACKS,
                false => lock.is_some() || self.idle_stacks <= MOST_IDLE_STACKS,
            };
            let stack = has_stack
                .then(|| recording.registry.walk(jni, thread))
                .flatten()
                .map(|stack| stack.id);
            let id = context.mention(jni, thread)?;
            lock.as_ref()
                .inspect(|lock| lock.begin_wait(&recording.registry.locks));
            let flags = WaitFlags::ONGOING.with(
                WaitFlags::CONDITION,
                matches!(blocker, Some(Blocker::Condition(_))),
            );
            let kind = EventKind::ParkBegin {
                lock: blocker.map(|blocker| blocker.id()),
                stack,
                owner: None,
                timeout: 0,
                flags,
            };
            recording
                .prior_waits
                .begin(context, id, Wait::Park(lock), kind);
            Some(())
        })
    }

    fn adopt_monitor(
        &mut self,
        jni: Jni<'_>,
        recording: &Recording,
        thread: JavaThread<'_>,
        state: ThreadState,
    ) -> Option<()> {
        let id = recording.vm.java.id(jni, thread)?;
        let monitor = self.management.as_ref()?.awaited_monitor(jni, id)?;
        let lock = identify(jni, recording, thread, &monitor)?;
        let (stack, flags) = (
            recording.registry.walk(jni, thread).map(|stack| stack.id),
            WaitFlags::ONGOING,
        );
        let (wait, kind) = match state.is_blocked() {
            true => (
                Wait::Enter(lock),
                EventKind::MonitorEnter {
                    lock,
                    stack,
                    owner: monitor.owner,
                    flags,
                },
            ),
            false => (
                Wait::Notification(lock),
                EventKind::MonitorWait {
                    lock,
                    stack,
                    timeout: Nanos(0),
                    flags,
                },
            ),
        };
        with_context(Site::Session, |context| {
            recording.prior_waits.begin(context, id, wait, kind);
            Some(())
        })
    }

    /// Ends the waits that are over.
    pub fn check(&mut self, jni: Jni<'_>, recording: &Recording) {
        for (id, wait) in recording.prior_waits.all() {
            let state = jni.scope(|jni| {
                recording.registry.with_thread(jni, id, |thread| {
                    recording.vm.jvmti.thread_state(thread.object()).ok()
                })
            });
            if !state.is_some_and(|state| wait.goes_on(state)) {
                with_context(Site::Session, |context| {
                    recording.prior_waits.end(context, id);
                    Some(())
                });
            }
        }
    }

    /// Samples the owners of the monitors of prior waits, which the sampler cannot reach: those that have
    /// changed, or all of them.
    pub fn sample_owners(&mut self, jni: Jni<'_>, recording: &Recording, all: bool) -> Vec<Event> {
        let Some(management) = &self.management else {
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
