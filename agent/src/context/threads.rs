//! Whose event it is: a platform thread's, a virtual thread's, or nobody's that we record.

use std::sync::Arc;

use evtrace_format::ThreadId;
use evtrace_hotspot::CurrentThread;
use jni_bridge::Jni;

use super::Probe;
use crate::jvm::JavaThread;
use crate::threads::PlatformThread;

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

impl Probe<'_> {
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
        let (recording, java) = (self.recording, self.recording.java);
        let thread = known.or_else(|| java.current_thread(jni))?;
        if java.is_virtual(jni, thread) {
            self.local.identity = Identity::Carrier;
            let id = self.announce_virtual(jni, thread)?;
            recording.inherited.end(self, id);
            return Some(Actor {
                id,
                thread,
                is_virtual: true,
            });
        }
        if matches!(self.local.identity, Identity::Carrier) {
            return None;
        }
        let me = self.register(jni, thread)?;
        me.has_spoken
            .store(true, std::sync::atomic::Ordering::SeqCst);
        recording.inherited.end(self, me.id);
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
                let seat = self.recording.threads.seat_at(thread.address())?;
                self.recording.running_on(&seat)
            }
        }
    }

    /// Whether the calling thread is known to run virtual threads.
    #[inline]
    pub fn is_carrier(&self) -> bool {
        matches!(self.local.identity, Identity::Carrier)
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
}
