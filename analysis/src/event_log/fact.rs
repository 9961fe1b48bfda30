//! What the event log says.

use evtrace_format::{EventKind, LockId, Nanos, StackId, ThreadId};

/// One line of the story.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// When it happened. Lines come in time order.
    pub time: Nanos,
    /// The thread that it happened on or to.
    pub thread: Option<ThreadId>,
    /// What happened.
    pub fact: Fact,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// An event that says all by itself. The event log adds some, such as a re-entry after `notify`.
    Event(EventKind),
    /// The thread's Java state changed.
    StateChange(ThreadState),
    /// A park returned.
    ParkEnd(ParkEnd),
    /// The thread has a monitor that it was blocked on.
    MonitorEntered {
        /// The monitor.
        lock: LockId,
        /// Where it blocked.
        stack: Option<StackId>,
        /// Who had the monitor then.
        owner: Option<ThreadId>,
        /// How long it was blocked, if the beginning is in the trace.
        duration: Option<Nanos>,
        /// Whether it took the monitor back after `Object.wait`.
        reentry: bool,
        /// Whether it really slept, if that is known.
        slept: Option<bool>,
    },
    /// The parks of one acquisition are over.
    Group(Group),
    /// Who holds and who waits for each lock.
    MonitorDump(Vec<LockState>),
}

/// The states of `java.lang.Thread.State` that a started thread can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ThreadState {
    #[default]
    Runnable,
    Blocked,
    Waiting,
    TimedWaiting,
    Terminated,
}

/// How a park ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParkEnd {
    /// The blocker.
    pub lock: Option<LockId>,
    /// Where the thread parked.
    pub stack: Option<StackId>,
    /// How long it lasted, if its beginning is in the trace.
    pub duration: Option<Nanos>,
    /// Absent if the trace missed the part that would tell.
    pub reason: Option<ParkReason>,
    /// The unpark that ended it, or whose permit it used.
    pub unpark: Option<Unpark>,
}

/// Why a park returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParkReason {
    /// It was unparked while it was parked.
    Unparked,
    /// The thread was interrupted.
    Interrupted,
    /// Its time was up.
    TimedOut,
    /// It did not block, as a rule because the permit was there.
    Immediate,
    /// It blocked, and woke for none of the other reasons.
    Spurious,
}

/// A call of `unpark`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Unpark {
    pub time: Nanos,
    pub thread: Option<ThreadId>,
    pub stack: Option<StackId>,
}

/// The parks that make one acquisition of a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The lock.
    pub lock: LockId,
    /// The stack of the first park.
    pub stack: Option<StackId>,
    /// The beginning of the first park, or the `signal` that made it a wait for the lock.
    pub start: Nanos,
    /// The end of the last park; absent if it never ended, or its end was lost.
    pub end: Option<Nanos>,
    /// How many parks there were.
    pub parks: u64,
    /// Whether the thread takes the lock back after `Condition.await`.
    pub reentry: bool,
}

/// One lock in a monitor dump.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LockState {
    /// The lock.
    pub lock: LockId,
    /// Its owner, if it has one that is known.
    pub owner: Option<ThreadId>,
    /// Where the owner is.
    pub owner_stack: Option<StackId>,
    /// The threads that want the lock, longest first.
    pub entering: Vec<Waiter>,
    /// The threads that wait to be notified or signalled, longest first.
    pub waiting: Vec<Waiter>,
}

/// A thread in a monitor dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Waiter {
    pub thread: ThreadId,
    pub since: Nanos,
    pub stack: Option<StackId>,
}
