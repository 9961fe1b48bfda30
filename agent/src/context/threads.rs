//! Whose event it is: a platform thread's, a virtual thread's, or nobody's that we record.
//! A thread is announced in the trace when it is first met, and so are its renames and its end.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use evtrace_control::options::Group;
use evtrace_format::{Event, EventKind, Nanos, ThreadId};
use evtrace_hotspot::CurrentThread;
use jni_bridge::Jni;

use super::Context;
use crate::jvm::JavaThread;
use crate::registry::threads::PlatformThread;
use crate::sync::locked;

/// What a native thread is known to be.
#[derive(Default)]
pub(super) enum Identity {
    #[default]
    Unknown,
    /// One of the agent's.
    Own,
    /// It runs virtual threads. What it does between them is the scheduler's business.
    Carrier,
    Platform(Arc<PlatformThread>),
    /// Its Java thread has ended.
    Ended,
}

impl Identity {
    #[inline]
    pub(super) fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }
}

/// The Java thread that a probe runs for.
#[derive(Clone, Copy)]
pub struct Actor<'j> {
    pub id: ThreadId,
    pub thread: JavaThread<'j>,
    pub is_virtual: bool,
}

impl Context<'_> {
    /// The calling thread, which is announced if it is new. JVMTI's callbacks pass it as `known`.
    #[inline(always)]
    pub fn actor<'j>(&mut self, jni: Jni<'j>, known: Option<JavaThread<'j>>) -> Option<Actor<'j>> {
        match &self.local.identity {
            Identity::Platform(me) => Some(Actor {
                id: me.id,
                // SAFETY: only this thread's own end drops the identity, and that is not within this call.
                thread: unsafe { me.thread_for(jni) },
                is_virtual: false,
            }),
            Identity::Own | Identity::Ended => None,
            Identity::Unknown | Identity::Carrier => self.identify(jni, known),
        }
    }

    fn identify<'j>(&mut self, jni: Jni<'j>, known: Option<JavaThread<'j>>) -> Option<Actor<'j>> {
        let (recording, java) = (self.recording, self.recording.vm.java);
        let thread = known.or_else(|| java.current_thread(jni))?;
        if java.is_virtual(jni, thread) {
            self.local.identity = Identity::Carrier;
            let id = self.announce_virtual(jni, thread)?;
            recording.prior_waits.end(self, id);
            return Some(Actor {
                id,
                thread,
                is_virtual: true,
            });
        }
        if matches!(self.local.identity, Identity::Carrier) {
            return None;
        }
        let me = self.announce_platform(jni, thread, None)?;
        me.has_spoken.store(true, SeqCst);
        me.activity.note(self.now(), &EventKind::ThreadStart);
        recording.prior_waits.end(self, me.id);
        let actor = (!me.is_carrier).then_some(Actor {
            id: me.id,
            thread,
            is_virtual: false,
        });
        self.local.identity = if me.is_carrier {
            Identity::Carrier
        } else {
            Identity::Platform(me)
        };
        actor
    }

    /// The calling thread's id where JNI may not be called.
    pub fn actor_in_vm(&self, thread: CurrentThread<'_>) -> Option<ThreadId> {
        match &self.local.identity {
            Identity::Platform(me) => Some(me.id),
            Identity::Own | Identity::Ended => None,
            Identity::Unknown | Identity::Carrier => {
                let seat = self.recording.registry.threads.seat_at(thread.address())?;
                self.recording.registry.running_on(&seat)
            }
        }
    }

    /// Whether the calling thread is known to run virtual threads.
    #[inline]
    pub fn is_carrier(&self) -> bool {
        matches!(self.local.identity, Identity::Carrier)
    }

    /// Tells the observer of an event of the calling thread, or of a virtual one. Another thread may
    /// record the end of a virtual thread's wait.
    #[inline(always)]
    pub fn note_activity(&self, event: &Event) -> Option<()> {
        let activity = match &self.local.identity {
            Identity::Platform(me) if event.thread == Some(me.id) => &me.activity,
            _ => (self.recording.registry.threads.virtual_activities).get(event.thread?)?,
        };
        activity.note(event.time, &event.kind);
        Some(())
    }

    /// The calling thread has woken one that waited for something other than a lock, so others
    /// depend on what it does. A virtual thread is also worth watching if it was the one woken.
    #[inline]
    pub fn note_handoff(&self, actor: Actor<'_>) {
        let time = self.local.last_time;
        let activity = match &self.local.identity {
            Identity::Platform(me) => Some(&me.activity),
            _ if actor.is_virtual => self
                .recording
                .registry
                .threads
                .virtual_activities
                .enrol(actor.id, time),
            _ => None,
        };
        activity.inspect(|activity| activity.note_handoff(time));
    }

    /// Keeps whatever this thread does in Java out of the trace.
    pub fn become_own(&mut self) {
        self.local.identity = Identity::Own;
    }

    /// A native thread can attach to the JVM again, as another Java thread.
    pub fn begin_life(&mut self) {
        if matches!(self.local.identity, Identity::Ended) {
            self.local.identity = Identity::Unknown;
        }
    }

    pub fn end_life(&mut self) {
        self.local.identity = Identity::Ended;
    }

    /// The record of a live platform thread. A new one's start is recorded at `time`, or now.
    pub fn announce_platform(
        &mut self,
        jni: Jni<'_>,
        thread: JavaThread<'_>,
        time: Option<Nanos>,
    ) -> Option<Arc<PlatformThread>> {
        let (thread, is_new) = self.recording.registry.admit_platform(jni, thread)?;
        is_new.then(|| self.record_start(thread.id, time));
        Some(thread)
    }

    /// The id of a virtual thread. A new one's start is recorded.
    pub fn announce_virtual(&mut self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
        let (id, is_new) = self.recording.registry.admit_virtual(jni, thread)?;
        is_new.then(|| self.record_start(id, None));
        Some(id)
    }

    /// The id of another thread. A platform thread has announced itself.
    #[inline]
    pub fn mention(&mut self, jni: Jni<'_>, thread: JavaThread<'_>) -> Option<ThreadId> {
        let (java, threads) = (self.recording.vm.java, &self.recording.registry.threads);
        if threads.has_carriers.load(Relaxed) && java.is_virtual(jni, thread) {
            self.announce_virtual(jni, thread)
        } else {
            java.id(jni, thread)
        }
    }

    fn record_start(&mut self, id: ThreadId, time: Option<Nanos>) {
        if self.recording.records(Group::Thread) {
            let time = time.unwrap_or_else(|| self.now());
            self.record(time, id, EventKind::ThreadStart);
        }
    }

    /// Records that a platform thread's name is now `name`, if that is news.
    fn rename(&mut self, thread: &PlatformThread, name: String) -> Option<()> {
        let mut known = locked(&thread.name);
        if *known != name && thread.is_alive.load(Relaxed) {
            let (time, text) = (self.now(), self.recording.registry.catalog.text(&name)?);
            self.record(time, thread.id, EventKind::ThreadNameChange { name: text });
            *known = name;
        }
        Some(())
    }

    /// Records a platform thread's new name, if it has one.
    pub fn check_name(&mut self, jni: Jni<'_>, id: ThreadId) -> Option<()> {
        let thread = self
            .recording
            .registry
            .threads
            .platform(id)
            .filter(|_| self.recording.records(Group::Thread))?;
        self.rename(&thread, self.recording.vm.java.name(jni, thread.thread())?)
    }

    /// Records a platform thread's end, unless that has been done.
    pub fn retire(&mut self, id: ThreadId) -> Option<()> {
        self.recording.registry.threads.remove(id)?;
        self.recording.registry.catalog.retire_thread(id);
        let time = self.now();
        self.recording
            .records(Group::Thread)
            .then(|| self.record(time, id, EventKind::ThreadExit))
    }
}
