//! The thread that looks at the scheduler of virtual threads. It exists only once they are in use.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use evtrace_format::{Event, EventKind, Nanos};
use jni_bridge::{Jni, Obj};

use super::carriers::{Carriers, Look};
use crate::clock::{self, OwnTime};
use crate::context::{Recording, with_context};
use crate::fault::{Site, fenced};
use crate::jvm::virtual_threads::Scheduler;
use crate::sync::locked;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_INTERVAL: Duration = Duration::from_millis(100);
/// While the scheduler stands still, the interval is this part of the time that it has done so.
/// That bounds the error in the length of a stall.
const STILLNESS_PER_INTERVAL: u32 = 16;

struct State {
    carriers: Carriers,
    /// Whether the trace may say that virtual threads are queued.
    is_queued: bool,
    is_stopped: bool,
}

impl State {
    /// The look's events, or the end of the queue that was last told of.
    fn events(&self, look: Look) -> Vec<Event> {
        if !look.events.is_empty() || !self.is_queued {
            return look.events;
        }
        let kind = EventKind::CarrierQueue {
            queued: 0,
            carriers: 0,
        };
        vec![Event {
            time: look.time,
            thread: None,
            kind,
        }]
    }
}

/// The controller's hold on the thread.
pub struct Watcher(Arc<(Mutex<State>, Condvar)>);

impl Watcher {
    pub fn spawn(jni: Jni<'_>, recording: &Arc<Recording>) -> jni_bridge::Result<Self> {
        let state = State {
            carriers: Carriers::new(Scheduler::get(jni)?),
            is_queued: false,
            is_stopped: false,
        };
        let shared = Arc::new((Mutex::new(state), Condvar::new()));
        let (watcher, java) = (Self(shared.clone()), recording.vm.java);
        let own = |thread: Obj<'_>| {
            let id = java.as_thread(jni, thread).and_then(|it| java.id(jni, it));
            id.inspect(|&id| recording.registry.threads.add_own(id));
        };
        let (jvmti, recording) = (recording.vm.jvmti, recording.clone());
        jvmti.spawn(jni, "evtrace-virtual", own, move |jni| {
            fenced(Site::Sampler, || watcher.run(jni, &recording));
        })?;
        Ok(Self(shared))
    }

    fn run(&self, jni: Jni<'_>, recording: &Recording) -> Option<()> {
        let (mut time, mut changed_at): (_, Nanos) = (OwnTime::new(), clock::now());
        let mut state = locked(&self.0.0);
        while !state.is_stopped {
            let state_now = &mut *state;
            with_context(Site::Sampler, |context| {
                context.become_own();
                let look = jni.scope(|jni| state_now.carriers.look(jni, context, false));
                let is_queued = !look.events.is_empty();
                if look.has_changed {
                    changed_at = look.time;
                }
                for event in state_now.events(look) {
                    context.record_event(event);
                }
                state_now.is_queued = is_queued;
                Some(())
            });
            recording.outbox.charge(&mut time);
            let interval = (clock::since(changed_at) / STILLNESS_PER_INTERVAL)
                .clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
            let woken = self.0.1.wait_timeout(state, interval);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        Some(())
    }

    /// A look with every stack, for the caller to record or to put into a snapshot.
    pub fn dump(&self, jni: Jni<'_>) -> Vec<Event> {
        let state = &mut *locked(&self.0.0);
        let events = with_context(Site::Session, |context| {
            let look = jni.scope(|jni| state.carriers.look(jni, context, true));
            state.is_queued |= !look.events.is_empty();
            Some(state.events(look))
        });
        events.unwrap_or_default()
    }

    pub fn stop(&self) {
        locked(&self.0.0).is_stopped = true;
        self.0.1.notify_one();
    }
}
