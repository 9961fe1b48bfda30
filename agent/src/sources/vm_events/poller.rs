//! The thread that reads what no callback can deliver: the JVM's log, and the heap after a pause.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use evtrace_format::Nanos;
use jni_bridge::{Jni, Obj, Result};

use super::{Sources, locked, now};
use crate::fault::{Site, fenced};

const PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Order {
    #[default]
    Wait,
    Look,
    Stop,
}

#[derive(Default)]
pub(super) struct Poller {
    order: Mutex<Order>,
    ordered: Condvar,
    /// Every pause that began before this time is in the queue; 0 if pauses are not recorded.
    horizon: AtomicU64,
}

impl Poller {
    pub fn spawn(
        jni: Jni<'_>,
        sources: &Arc<Sources>,
        created: impl FnOnce(Obj<'_>),
    ) -> Result<()> {
        sources.poller.horizon.store(now().0, Ordering::Release);
        let sources = Arc::clone(sources);
        sources.jvmti.spawn(jni, "evtrace-vm", created, move |jni| {
            fenced(Site::Gc, || {
                run(jni, &sources);
                Some(())
            });
        })
    }

    pub fn horizon(&self) -> Option<Nanos> {
        Some(Nanos(self.horizon.load(Ordering::Acquire))).filter(|time| time.0 != 0)
    }

    pub fn wake(&self) {
        self.give(Order::Look);
    }

    /// Does not wait for the thread, which the JVM may be holding at its exit.
    pub fn stop(&self) {
        self.give(Order::Stop);
    }

    fn give(&self, new: Order) {
        let mut order = locked(&self.order);
        if *order != Order::Stop {
            *order = new;
        }
        self.ordered.notify_one();
    }

    fn next_order(&self) -> Order {
        let waited = self
            .ordered
            .wait_timeout_while(locked(&self.order), PERIOD, |order| *order == Order::Wait);
        std::mem::take(&mut *waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// A call into the JVM returns only when no safepoint is under way, so all that began before the
/// call have ended. The JVM logs one just after it lets us go, so that is given a period more.
fn run(jni: Jni<'_>, sources: &Sources) {
    let Sources {
        poller,
        queue,
        pauses,
        safepoints,
        ..
    } = sources;
    let (mut called, mut returned) = (now(), now());
    while poller.next_order() != Order::Stop {
        pauses.measure(jni, queue);
        let is_due = now().0 - returned.0 >= PERIOD.as_nanos() as u64;
        safepoints.read(queue);
        if is_due {
            poller.horizon.store(called.0, Ordering::Release);
            called = now();
            jni.scope(|_| ());
            returned = now();
        }
    }
}
