//! Finds platform threads' waits that began before the recording did, and looks for their ends and
//! their locks' owners. It runs on the controller's thread.

mod class_init;
mod monitors;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind, WaitFlags};
use jni_bridge::{Jni, ThreadState};

use crate::context::prior_waits::Wait;
use crate::context::{Recording, with_context};
use crate::fault::Site;
use crate::registry::catalog::Stack;
use crate::registry::locks::Blocker;
use crate::registry::threads::PlatformThread;

#[derive(Default)]
pub struct Finder {
    monitors: monitors::MonitorWaits,
}

impl Finder {
    /// Finds the threads that are waiting already.
    pub fn adopt(&mut self, jni: Jni<'_>, recording: &Recording, has_history: bool) {
        let threads = recording.registry.threads.all_platform();
        for_each_waiter(jni, recording, &threads, ThreadState::is_parked, |waiter| {
            jni.scope(|jni| adopt_park(jni, &waiter));
        });
        if !has_history {
            return;
        }
        class_init::adopt(jni, recording, &threads);
        self.monitors.adopt(jni, recording, &threads);
        // One that spoke just before its wait was entered here could not end it.
        with_context(Site::Session, |context| {
            threads
                .iter()
                .filter(|thread| thread.has_spoken.load(SeqCst))
                .for_each(|thread| recording.prior_waits.end(context, thread.id));
            Some(())
        });
    }

    /// Ends the waits that are over.
    pub fn check(&mut self, jni: Jni<'_>, recording: &Recording) {
        for (id, wait) in recording.prior_waits.all() {
            let state = jni.scope(|jni| {
                recording.registry.with_thread(jni, id, |thread| {
                    recording.vm.jvmti.thread_state(thread.object()).ok()
                })
            });
            if !state.is_some_and(|state| wait.goes_on(&recording.registry, state)) {
                with_context(Site::Session, |context| {
                    recording.prior_waits.end(context, id);
                    Some(())
                });
            }
        }
    }

    /// Samples the owners of the monitors of prior waits: those that have changed, or all of them.
    pub fn sample_owners(&mut self, jni: Jni<'_>, recording: &Recording, all: bool) -> Vec<Event> {
        self.monitors.sample_owners(jni, recording, all)
    }
}

/// The timeout of a wait of which only the thread's state is known.
fn timeout_in(state: ThreadState) -> u64 {
    if state.has_timeout() {
        i64::MAX as u64
    } else {
        0
    }
}

/// The platform threads that have run no probe, and are in such a state.
fn silent<'t>(
    recording: &Recording,
    threads: impl IntoIterator<Item = &'t PlatformThread>,
    test: impl Fn(ThreadState) -> bool,
) -> Vec<(&'t PlatformThread, ThreadState)> {
    let silent = threads
        .into_iter()
        .filter(|thread| !thread.is_carrier && !thread.has_spoken.load(SeqCst));
    let with_state = |thread: &'t PlatformThread| {
        Some((
            thread,
            recording
                .vm
                .jvmti
                .thread_state(thread.thread().object())
                .ok()?,
        ))
    };
    silent
        .filter_map(with_state)
        .filter(|&(_, state)| test(state))
        .collect()
}

/// A thread that was waiting both before and after its stack was taken.
struct Waiter<'t> {
    thread: &'t PlatformThread,
    state: ThreadState,
    stack: Option<Arc<Stack>>,
}

/// Visits the silent threads that are in such a state, a few soon after their stacks are taken.
fn for_each_waiter<'t>(
    jni: Jni<'_>,
    recording: &Recording,
    threads: &'t [Arc<PlatformThread>],
    test: impl Fn(ThreadState) -> bool,
    mut visit: impl FnMut(Waiter<'t>),
) {
    const BATCH: usize = 128;
    for batch in threads.chunks(BATCH) {
        let waiting = silent(recording, batch.iter().map(|thread| &**thread), &test);
        let waiting: Vec<_> = waiting.into_iter().map(|(thread, _)| thread).collect();
        for (&thread, stack) in waiting
            .iter()
            .zip(recording.registry.walk_all(jni, &waiting))
        {
            if let Some((_, state)) = silent(recording, [thread], &test).pop() {
                visit(Waiter {
                    thread,
                    state,
                    stack,
                });
            }
        }
    }
}

fn adopt_park(jni: Jni<'_>, waiter: &Waiter<'_>) -> Option<()> {
    let thread = waiter.thread.thread();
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
        recording.records(group).then_some(())?;
        let stack = waiter.stack.as_ref().map(|stack| stack.id);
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
            timeout: timeout_in(waiter.state),
            flags,
        };
        recording
            .prior_waits
            .begin(context, id, Wait::Park(lock), kind);
        Some(())
    })
}
