//! The threads that a recording knows: all live platform threads, and the virtual threads that have
//! had something to say since the last metadata reset.

mod activity;
mod admit;
mod lookup;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use evtrace_format::{LockId, ThreadId};
use evtrace_hotspot::{ThreadAddress, ThreadFacts};
use jni_bridge::{Global, Jni, Weak};

pub use activity::{Activity, Phase};

use crate::clock;
use crate::jvm::JavaThread;
use crate::sync::Map;

pub struct PlatformThread {
    pub id: ThreadId,
    object: Global,
    pub is_carrier: bool,
    /// Absent unless the VM's internals are in use.
    pub facts: Option<ThreadFacts>,
    pub name: Mutex<String>,
    /// Cleared by the thread itself, before the VM frees its structure.
    pub is_alive: AtomicBool,
    /// Whether it has run a probe, and so tells of its own waits.
    pub has_spoken: AtomicBool,
    pub activity: Activity,
}

impl PlatformThread {
    pub fn processor_time(&self) -> Option<u64> {
        clock::thread_time(self.facts.as_ref()?.os_id)
    }

    pub fn thread(&self) -> JavaThread<'_> {
        // SAFETY: it was one when the reference was made.
        unsafe { JavaThread::new(self.object.get()) }
    }

    /// # Safety
    /// `self` outlives the use of the result.
    #[inline]
    pub unsafe fn thread_for<'j>(&self, _: Jni<'j>) -> JavaThread<'j> {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<JavaThread<'_>, JavaThread<'j>>(self.thread()) }
    }
}

/// A platform thread as hooks within the VM may know it: without any JNI reference.
#[derive(Clone)]
pub struct Seat {
    pub id: ThreadId,
    pub is_carrier: bool,
    pub facts: ThreadFacts,
}

/// Enough of a thread's last park to tell whether the next one continues it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LastPark {
    pub lock: Option<LockId>,
    /// The identity hash of the thread's node in the lock's queue. An acquisition has one node,
    /// however often it parks, and the next acquisition has another.
    pub node: Option<i32>,
}

struct VirtualThread {
    object: Arc<Weak>,
    /// Its name is defined until the catalog's floor passes this.
    named_as: u32,
    last_park: LastPark,
    /// Whether its last monitor event was the end of an `Object.wait`.
    is_reentering: bool,
}

#[derive(Default)]
pub struct ThreadTable {
    platform: Map<ThreadId, Arc<PlatformThread>>,
    seats: Map<ThreadAddress, Seat>,
    virtuals: Map<ThreadId, VirtualThread>,
    own: Map<ThreadId, ()>,
    pub has_carriers: AtomicBool,
    pub virtual_activities: activity::VirtualActivities,
    /// Counts the platform threads that have come or gone.
    changes: AtomicU64,
}

impl ThreadTable {
    /// Keeps one of the agent's threads out of the trace.
    pub fn add_own(&self, id: ThreadId) {
        self.own.insert(id, ());
    }

    pub fn platform(&self, id: ThreadId) -> Option<Arc<PlatformThread>> {
        self.platform.get(&id).map(|thread| thread.clone())
    }

    pub fn all_platform(&self) -> Vec<Arc<PlatformThread>> {
        self.platform.iter().map(|thread| thread.clone()).collect()
    }

    /// The ids of at most `most` threads, the platform threads first.
    pub fn some_ids(&self, most: usize) -> Vec<ThreadId> {
        let platform = self.platform.iter().map(|thread| *thread.key());
        platform
            .chain(self.virtuals.iter().map(|thread| *thread.key()))
            .take(most)
            .collect()
    }

    /// While this stays the same, so does [`all_platform`](Self::all_platform).
    pub fn changes(&self) -> u64 {
        self.changes.load(SeqCst)
    }

    pub fn remove(&self, id: ThreadId) -> Option<Arc<PlatformThread>> {
        let (_, thread) = self.platform.remove(&id)?;
        thread.is_alive.store(false, Relaxed);
        self.changes.fetch_add(1, SeqCst);
        thread.facts.as_ref().and_then(|facts| {
            self.seats
                .remove_if(&facts.address, |_, seat| seat.id == id)
        });
        Some(thread)
    }

    /// Hooks within the VM call it, so no guard of `seats` may be held across a call into the JVM.
    pub fn seat_at(&self, address: ThreadAddress) -> Option<Seat> {
        self.seats.get(&address).map(|seat| seat.clone())
    }

    /// The first of at most `most` seats that passes the test.
    pub fn find_seat(&self, most: usize, test: impl Fn(&Seat) -> bool) -> Option<Seat> {
        self.seats
            .iter()
            .take(most)
            .find(|seat| test(seat))
            .map(|seat| seat.clone())
    }

    pub fn virtual_thread<'j>(&self, jni: Jni<'j>, id: ThreadId) -> Option<JavaThread<'j>> {
        let object = self.virtuals.get(&id).map(|thread| thread.object.clone())?;
        // SAFETY: it was a thread when the reference was made.
        Some(unsafe { JavaThread::new(object.upgrade(jni)?) })
    }

    /// Stores a virtual thread's latest park, and returns the one before.
    pub fn swap_last_park(&self, id: ThreadId, park: LastPark) -> LastPark {
        self.virtuals
            .get_mut(&id)
            .map(|mut thread| std::mem::replace(&mut thread.last_park, park))
            .unwrap_or_default()
    }

    /// Notes whether a virtual thread takes a monitor back, and returns whether it did until now.
    pub fn swap_reentering(&self, id: ThreadId, is_reentering: bool) -> bool {
        self.virtuals
            .get_mut(&id)
            .is_some_and(|mut thread| std::mem::replace(&mut thread.is_reentering, is_reentering))
    }

    /// Forgets the virtual threads that have been silent since the catalog's floor was raised.
    pub fn prune_virtuals(&self, floor: u32) {
        self.virtuals.retain(|_, thread| thread.named_as >= floor);
    }
}
