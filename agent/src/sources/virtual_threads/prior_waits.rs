//! Looks for the ends of the virtual threads' waits that began before the recording did. Most are
//! ended by a probe; this finds the rest, such as those that time out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use evtrace_format::{EventKind, ThreadId, WaitFlags};
use jni_bridge::{Jni, Weak};

use super::monitors;
use crate::clock;
use crate::context::prior_waits::Wait;
use crate::context::{Recording, with_context};
use crate::fault::Site;
use crate::jvm::virtual_threads::Inspector;
use crate::registry::locks::Lock;

/// What each of the two lists gets of the controller's round: 1% of its time, and some thousand waits.
const TIME_PER_ROUND: Duration = Duration::from_millis(1);

pub struct Adopted {
    id: ThreadId,
    thread: Weak,
    monitor: Option<Arc<Lock>>,
    /// A thread that tries for its monitor seems to run for a moment, so one look is not enough.
    seemed_over: bool,
}

impl Adopted {
    pub fn new(id: ThreadId, thread: Weak, monitor: Option<Arc<Lock>>) -> Self {
        Self {
            id,
            thread,
            monitor,
            seemed_over: false,
        }
    }

    /// Ends the wait if it is over.
    fn goes_on(&mut self, jni: Jni<'_>, recording: &Recording, inspector: &Inspector) -> bool {
        let (java, monitor) = (recording.vm.java, self.monitor.as_ref());
        if !recording.prior_waits.has_virtual(self.id) {
            // The probe that ended it has counted the waiter out, if it could know the lock.
            (monitor.filter(|lock| lock.object.is_none())).inspect(|lock| lock.end_wait());
            return false;
        }
        let waiting = (self.thread.upgrade(jni))
            .and_then(|thread| inspector.waiting(jni, java, java.as_thread(jni, thread)?));
        let seems_over = waiting.is_none_or(|it| it.blocker.is_none() != monitor.is_some());
        let seemed_over = std::mem::replace(&mut self.seemed_over, seems_over);
        if !seems_over || (monitor.is_some() && !seemed_over) {
            return true;
        }
        monitor.inspect(|lock| lock.end_wait());
        with_context(Site::Session, |context| {
            recording.prior_waits.end(context, self.id);
            Some(())
        });
        false
    }
}

#[derive(Default)]
pub struct PriorWaits {
    urgent: VecDeque<Adopted>,
    /// Idle and without a timeout. Only an interrupt ends these unseen.
    others: VecDeque<Adopted>,
    /// Platform threads that are counted as their monitors' waiters.
    blocked: Vec<(ThreadId, Arc<Lock>)>,
}

impl PriorWaits {
    pub fn add(&mut self, wait: Adopted, is_urgent: bool) {
        match is_urgent {
            true => self.urgent.push_back(wait),
            false => self.others.push_back(wait),
        }
    }

    /// Finds the platform threads that are blocked behind an unmounted virtual thread, of which
    /// `ThreadMXBean` says nothing. Their waits count from the recording's start, like the others'.
    pub fn adopt_platform(&mut self, jni: Jni<'_>, recording: &Recording) {
        for known in recording.registry.threads.all_platform() {
            let is_unseen = || {
                let state = recording.vm.jvmti.thread_state(known.thread().object());
                !known.has_spoken.load(SeqCst) && state.is_ok_and(|state| state.is_blocked())
            };
            if known.is_carrier || recording.prior_waits.phase(known.id).is_some() || !is_unseen() {
                continue;
            }
            let found = jni.scope(|jni| {
                let lock = monitors::by_object(jni, recording, known.thread())?;
                let stack = recording.registry.walk(jni, known.thread());
                is_unseen().then_some((lock, stack))
            });
            let Some((lock, stack)) = found else { continue };
            let kind = EventKind::MonitorEnter {
                lock: lock.id,
                stack: stack.map(|stack| stack.id),
                owner: None,
                flags: WaitFlags::ONGOING,
            };
            with_context(Site::Session, |context| {
                let waits = &recording.prior_waits;
                waits.begin(context, known.id, Wait::Enter(lock.id), kind);
                // If it spoke just before, it could not end the wait.
                (known.has_spoken.load(SeqCst)).then(|| waits.end(context, known.id))
            });
            lock.begin_wait(&recording.registry.locks);
            self.blocked.push((known.id, lock));
        }
    }

    /// Looks at the waits whose turn it is.
    pub fn check(&mut self, jni: Jni<'_>, recording: &Recording, inspector: &Inspector) {
        let has_ended = |(id, _): &mut (ThreadId, _)| recording.prior_waits.phase(*id).is_none();
        (self.blocked.extract_if(.., has_ended)).for_each(|(_, lock)| lock.end_wait());
        for waits in [&mut self.urgent, &mut self.others] {
            let (start, mut left) = (clock::now(), waits.len());
            while left > 0
                && clock::since(start) < TIME_PER_ROUND
                && let Some(mut wait) = waits.pop_front()
            {
                left -= 1;
                if jni.scope(|jni| wait.goes_on(jni, recording, inspector)) {
                    waits.push_back(wait);
                }
            }
        }
    }
}
