//! What the JVM does not say of virtual threads' monitors: which one a release was of, who owns one
//! while unmounted, and which object one belongs to.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};

use evtrace_format::{LockDef, LockId, LockKind, ThreadId};
use evtrace_hotspot::MonitorAddress;

use super::{Lock, Locks, new_id};
use crate::sync::Map;

/// Each test of a monitor takes a system call.
const MOST_TESTED: usize = 8;

#[derive(Default)]
pub struct VirtualWaits {
    /// The monitors that virtual threads have lately waited for. JDK 25 does not say which was released
    /// when the successor is unmounted, so the release hook looks among these. Nobody waits for the
    /// list: a thread that finds it busy does without.
    list: RwLock<Vec<Arc<Lock>>>,
    /// Owners that were found by a search, each with the lock's handovers before it.
    owners: Map<LockId, (u32, ThreadId)>,
}

impl Locks {
    pub fn set_unmounted_owner(&self, lock: LockId, handovers: u32, owner: ThreadId) {
        self.virtual_waits.owners.insert(lock, (handovers, owner));
    }

    /// The owner that a search has found. It is still the owner if the monitor still names none.
    pub fn unmounted_owner(&self, lock: &Lock) -> Option<ThreadId> {
        let (handovers, owner) = *self.virtual_waits.owners.get(&lock.id)?;
        (handovers == lock.handovers.load(Relaxed)).then_some(owner)
    }

    pub fn prune_unmounted_owners(&self) {
        (self.virtual_waits.owners).retain(|lock, _| self.by_id.contains_key(lock));
    }

    /// A monitor whose object is out of reach. With the object's hash, it has the id that the
    /// object will take over.
    pub fn without_object(
        &self,
        class: String,
        hash: Option<i32>,
        monitor: MonitorAddress,
    ) -> Option<Arc<Lock>> {
        let kind = LockKind::Monitor;
        let id = match hash {
            Some(hash) => self.id_by_hash(&class, hash),
            None => new_id(LockDef { class, kind }),
        };
        let lock = Lock::new(id?, kind, None, None);
        lock.set_monitor(monitor);
        Some(lock)
    }
}

impl VirtualWaits {
    /// Call once the waiter is counted.
    pub fn add(&self, lock: &Arc<Lock>) -> Option<()> {
        let lacks = |list: &[Arc<Lock>]| list.iter().all(|known| known.id != lock.id).then_some(());
        lacks(&self.list.try_read().ok()?)?;
        let mut list = self.list.try_write().ok()?;
        lacks(&list)?;
        let idle = list.iter().position(|known| !known.has_waiters());
        idle.map(|index| list.swap_remove(index));
        // One more than is tested, so that it shows when there are too many.
        if list.len() <= MOST_TESTED {
            list.push(lock.clone());
        }

        Some(())
    }

    /// The one monitor with waiters that passes the test, unless there are too many to try. Calls no JNI.
    pub fn only(&self, test: impl Fn(MonitorAddress) -> bool) -> Option<LockId> {
        let list = self.list.try_read().ok()?;
        let mut contended = list
            .iter()
            .filter_map(|lock| Some((lock.id, lock.monitor()?)));
        let mut passing = contended
            .by_ref()
            .take(MOST_TESTED)
            .filter(|&(_, monitor)| test(monitor));
        let (first, second) = (passing.next(), passing.next());
        first
            .filter(|_| second.is_none() && contended.next().is_none())
            .map(|(id, _)| id)
    }
}
