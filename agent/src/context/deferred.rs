//! Work that a probe may not do where it runs, handed to the controller: naming the frames that
//! `AsyncGetCallTrace` gave within the VM, and writing to stderr.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender, bounded};
use evtrace_format::{Event, EventKind};
use evtrace_hotspot::CallFrame;
use jni_bridge::Jni;

use super::{Recording, with_context};
use crate::fault::Site;
use crate::registry::catalog::Stack;

const CAPACITY: usize = 512;

/// The key under which the stack of a release is cached, if it stays uncertain.
pub fn imprecise_key(key: u64) -> u64 {
    !key
}

pub enum Task {
    /// Give the event its stack, cache that under the key, and record it.
    Name {
        event: Event,
        frames: Vec<CallFrame>,
        key: Option<u64>,
    },
    Notice(&'static str),
}

pub struct Deferred {
    sender: Sender<Task>,
    pub tasks: Receiver<Task>,
    pub wants_dump: AtomicBool,
}

impl Deferred {
    pub fn new() -> Self {
        let (sender, tasks) = bounded(CAPACITY);
        Self {
            sender,
            tasks,
            wants_dump: AtomicBool::new(false),
        }
    }

    /// Returns whether there was room.
    pub fn name(&self, event: Event, frames: Vec<CallFrame>, key: Option<u64>) -> bool {
        self.sender
            .try_send(Task::Name { event, frames, key })
            .is_ok()
    }

    pub fn notice(&self, text: &'static str) {
        let _ = self.sender.try_send(Task::Notice(text));
    }

    pub fn request_dump(&self) {
        self.wants_dump.store(true, Relaxed);
    }
}

/// Runs on the controller.
pub fn perform(jni: Jni<'_>, recording: &Recording, task: Task) {
    match task {
        Task::Notice(text) => recording.notice(text.to_owned()),
        Task::Name {
            mut event,
            frames,
            mut key,
        } => {
            let stack = recording.registry.intern_call_frames(jni, &frames);
            if stack.as_deref().is_some_and(is_other_wake_up) {
                return;
            }
            if let EventKind::MonitorExit { stack: place, .. }
            | EventKind::MonitorWait { stack: place, .. } = &mut event.kind
            {
                *place = stack.as_ref().map(|stack| stack.id);
            }
            if let EventKind::MonitorExit { uncertain_site, .. } = &mut event.kind {
                if stack.as_deref().is_some_and(Stack::is_at_release) {
                    *uncertain_site = 0;
                } else if *uncertain_site != 0 {
                    key = key.map(imprecise_key);
                }
            }
            if let (Some(key), Some(stack)) = (
                key,
                stack.filter(|_| frames.iter().all(|frame| frame.method != 0)),
            ) {
                recording.registry.catalog.cache(key, stack.id);
            }
            with_context(Site::Session, |context| {
                context.record_event(event);
                Some(())
            });
        }
    }
}

/// An interrupt wakes a waiter just as a release does, and an `Object.wait` from before the
/// recording looks like a wait for a class's initialization.
fn is_other_wake_up(stack: &Stack) -> bool {
    const OTHERS: [(&str, &str); 3] = [
        ("java.lang.Thread", "interrupt0"),
        ("java.lang.Object", "wait"),
        ("java.lang.Object", "wait0"),
    ];
    stack
        .frames
        .first()
        .is_some_and(|(method, _)| OTHERS.iter().any(|(class, name)| method.is(class, name)))
}
