//! Virtual threads that have unmounted to wait for a class's initialization, as they do from JDK 26 on.
//!
//! The JVM tells nobody of such a wait. A hook on the carrier passes the thread to the controller,
//! which finds the class, records the wait, and looks for its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use evtrace_format::{EventKind, Nanos, ThreadId};
use jni_bridge::{Jni, Obj, Weak};
use rustc_hash::FxHashMap;

use crate::context::class_waiters::{Stage, Waiter};
use crate::context::prior_waits::Wait;
use crate::context::{Context, Recording, with_context};
use crate::fault::Site;
use crate::jvm::JavaThread;
use crate::jvm::virtual_threads::Inspector;
use crate::registry::locks::Lock;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(100);
/// The interval is this part of the newest wait's age, which bounds the error in its length. It is
/// also this many times what a look takes.
const PARTS: u32 = 32;

#[derive(Default)]
pub struct ClassWaits {
    open: FxHashMap<ThreadId, Waiter>,
    newest: Option<Instant>,
    next_look: Option<Instant>,
}

impl ClassWaits {
    /// When [`Self::look`] is next due, if any wait is open.
    pub fn next_look(&self) -> Option<Instant> {
        self.next_look
    }

    pub fn begin(&mut self, jni: Jni<'_>, inspector: &Inspector, waiter: Waiter) -> Option<()> {
        with_context(Site::Session, |context| {
            let (recording, registry) = (context.recording, &context.recording.registry);
            let thread = upgrade(jni, &waiter.thread)?;
            let id = context.mention(jni, thread)?;
            let Stage::Waiting(flags) = waiter.stage else {
                self.watch(id, waiter);
                return Some(());
            };
            let lock = lock_of(jni, recording, thread.object())?;
            let stack = registry.walk(jni, thread).map(|stack| stack.id);
            if !inspector.awaits_class(jni, thread) {
                recording.deferred.notice("Some waits of virtual threads for a class were over before they could be looked at, and are not shown.");
                return None;
            }
            let kind = EventKind::MonitorWait {
                lock: lock.id,
                stack,
                timeout: Nanos(0),
                flags,
            };
            // A thread that went straight from one such wait to the next has not said so.
            let is_next = recording.prior_waits.has_virtual(id);
            recording.prior_waits.end(context, id);
            let time = if is_next { context.now() } else { waiter.since };
            lock.begin_wait(&registry.locks);
            context.record(time, id, kind);
            recording
                .prior_waits
                .add_virtual(id, Wait::Initialization(lock));
            self.watch(id, waiter);
            Some(())
        })
    }

    fn watch(&mut self, id: ThreadId, waiter: Waiter) {
        self.open.insert(id, waiter);
        self.newest = Some(Instant::now());
        let soon = Instant::now() + SHORTEST_INTERVAL;
        self.next_look = Some(self.next_look.map_or(soon, |due| due.min(soon)));
    }

    /// Ends the waits that are over.
    pub fn look(&mut self, jni: Jni<'_>, inspector: &Inspector) -> Option<()> {
        let began = Instant::now();
        let end = |context: &mut Context<'_>, id| context.recording.prior_waits.end(context, id);
        with_context(Site::Session, |context| {
            let java = context.recording.vm.java;
            self.open.retain(|&id, waiter| {
                let goes_on = |jni: Jni<'_>| {
                    upgrade(jni, &waiter.thread).is_some_and(|it| match waiter.stage {
                        Stage::Waiting(_) => inspector.awaits_class(jni, it),
                        Stage::Entering => (inspector.waiting(jni, java, it))
                            .is_some_and(|wait| wait.blocker.is_none()),
                    })
                };
                jni.scope(goes_on) || {
                    end(context, id);
                    false
                }
            });
            Some(())
        });
        let interval = (self.newest?.elapsed() / PARTS).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        let interval = interval.max(began.elapsed() * PARTS);
        self.next_look = (!self.open.is_empty()).then(|| Instant::now() + interval);
        Some(())
    }
}

fn upgrade<'j>(jni: Jni<'j>, thread: &Weak) -> Option<JavaThread<'j>> {
    // SAFETY: it was made from a thread.
    Some(unsafe { JavaThread::new(thread.upgrade(jni)?) })
}

/// It has no name if the class is not found.
fn lock_of(jni: Jni<'_>, recording: &Recording, thread: Obj<'_>) -> Option<Arc<Lock>> {
    let (vm, registry) = (&recording.vm, &recording.registry);
    let named = || {
        let (initializations, memory) = vm.initializations.zip(vm.java.memory.as_ref())?;
        let offsets = (0..vm.jvmti.object_size(thread).ok()? / 8).map(|word| word * 8);
        // SAFETY: each word is within the object.
        let words = offsets.filter_map(|offset| unsafe { memory.word(jni, thread, offset) });
        let monitors = initializations.monitors_behind(words);
        let known = monitors
            .iter()
            .find_map(|&it| registry.ongoing_class_init(it));
        known.or_else(|| {
            let (monitor, class) = jni.scope(|jni| {
                let classes = vm.jvmti.loaded_classes(jni).ok()?;
                let mut unfinished = classes.iter().filter(|&&it| !vm.jvmti.is_initialized(it));
                unfinished.find_map(|&class| {
                    // SAFETY: every `Class` object has that word.
                    let class =
                        unsafe { memory.word(jni, class, initializations.class_in_mirror) }?;
                    initializations.guard_among(class, &monitors)
                })
            })?;
            registry.class_init_of(monitor, || Some(class))
        })
    };
    named().or_else(Lock::of_unknown_class)
}
