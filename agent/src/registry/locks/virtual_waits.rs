//! The monitors that virtual threads have lately waited for. JDK 25 does not say which monitor was
//! released when the successor is unmounted, so the release hook looks among these.

use std::sync::{Arc, RwLock};

use evtrace_format::LockId;
use evtrace_hotspot::MonitorAddress;

use super::Lock;

/// Each test of a monitor takes a system call.
const MOST_TESTED: usize = 8;

/// Nobody waits for the list: a thread that finds it busy does without.
#[derive(Default)]
pub struct VirtualWaits(RwLock<Vec<Arc<Lock>>>);

impl VirtualWaits {
    /// Call once the waiter is counted.
    pub fn add(&self, lock: &Arc<Lock>) -> Option<()> {
        let lacks = |list: &[Arc<Lock>]| list.iter().all(|known| known.id != lock.id).then_some(());
        lacks(&self.0.try_read().ok()?)?;
        let mut list = self.0.try_write().ok()?;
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
        let list = self.0.try_read().ok()?;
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
