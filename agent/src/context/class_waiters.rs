//! Virtual threads that have unmounted to wait for a class, on their way to the controller.

use crossbeam_channel::{Receiver, Sender, unbounded};
use evtrace_format::{Nanos, WaitFlags};
use jni_bridge::{Jni, Weak};

use crate::clock;
use crate::jvm::JavaThread;
use crate::registry::catalog::MOST_WAITING;

pub struct Waiter {
    pub thread: Weak,
    pub since: Nanos,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// It is blocked on the class's lock. That is recorded, but the JVM may never announce the end.
    Entering,
    /// It waits for the initializer, which is yet to be recorded.
    Waiting(WaitFlags),
}

pub struct ClassWaiters(Sender<Waiter>, Receiver<Waiter>);

impl ClassWaiters {
    pub fn new() -> Self {
        let (sender, receiver) = unbounded();
        Self(sender, receiver)
    }

    /// Nothing if there is no room.
    pub fn add(&self, jni: Jni<'_>, thread: JavaThread<'_>, stage: Stage) -> Option<()> {
        (self.0.len() < MOST_WAITING).then_some(())?;
        let (since, thread) = (clock::now(), Weak::new(jni, thread.object()).ok()?);
        self.0
            .send(Waiter {
                thread,
                since,
                stage,
            })
            .ok()
    }

    pub fn arrivals(&self) -> &Receiver<Waiter> {
        &self.1
    }
}
