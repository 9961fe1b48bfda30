//! What a native thread remembers from one probe to the next. Only that thread uses it.

use std::sync::Arc;

use evtrace_format::{LockId, Nanos, StackId, ThreadId};
use evtrace_hotspot::MonitorAddress;

use super::stack::Memo;
use super::threads::Identity;
use crate::registry::locks::{Lock, LockCache};
use crate::registry::threads::LastPark;

#[derive(Default)]
pub struct Local {
    pub(super) identity: Identity,
    pub(super) last_time: Nanos,
    pub(super) probes: u32,
    pub(super) memo: Option<Memo>,
    pub locks: LockCache,
    pub blocking: Blocking,
    pub parking: Parking,
    /// The number of the next span that begins here.
    pub next_span: u64,
}

/// What a native thread last began to do about a monitor, for the hook on its sleep.
#[derive(Default)]
pub enum Blocking {
    #[default]
    Nothing,
    Entering {
        thread: ThreadId,
        lock: Arc<Lock>,
        monitor: Option<MonitorAddress>,
        slept: bool,
    },
    Waiting {
        thread: ThreadId,
        lock: LockId,
        stack: Option<StackId>,
    },
    /// It woke from `wait`, and must take the monitor back.
    Reentering {
        thread: ThreadId,
        lock: Arc<Lock>,
        monitor: MonitorAddress,
        stack: Option<StackId>,
    },
}

#[derive(Default)]
pub struct Parking {
    pub last: LastPark,
    /// Set while a platform thread is parked on a lock.
    pub on: Option<ParkedOn>,
}

pub struct ParkedOn {
    pub lock: Arc<Lock>,
    pub is_timed: bool,
}
