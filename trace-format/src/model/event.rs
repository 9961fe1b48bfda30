//! Events: the evidence that the agent records. The analysis decides what it means.

use bincode::{Decode, Encode};

use super::{IdPiece, LockId, MethodId, Nanos, SpanMode, StackId, TextId, ThreadId};

/// One thing that happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// When it happened.
    pub time: Nanos,
    /// The thread that it happened on or to; none for events of the VM or the agent.
    pub thread: Option<ThreadId>,
    /// What happened.
    pub kind: EventKind,
}

/// What happened. A `stack` is absent when stacks are off or could not be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum EventKind {
    /// A thread started, was alive when tracing began, or is virtual and first had something to
    /// say. A virtual thread's start may repeat; only the first counts.
    ThreadStart,
    /// A platform thread ended.
    ThreadExit,
    /// The event's thread is about to start the platform thread `target`.
    ThreadFork { target: ThreadId },
    /// The event's thread got a new name.
    ThreadNameChange { name: TextId },
    /// The event's thread interrupted `target`.
    ThreadInterrupt { target: ThreadId },
    /// The thread entered `Thread.sleep`.
    SleepBegin {
        stack: Option<StackId>,
        timeout: Nanos,
    },
    /// The thread left `Thread.sleep`.
    SleepEnd,

    /// The thread is about to park.
    ParkBegin {
        /// The blocker; for a condition, its lock.
        lock: Option<LockId>,
        stack: Option<StackId>,
        /// The lock's exclusive owner at that moment.
        owner: Option<ThreadId>,
        /// 0 for none. Nanoseconds, or milliseconds since 1970 with [`WaitFlags::ABSOLUTE`].
        timeout: u64,
        flags: WaitFlags,
    },
    /// The park returned. `interrupted` is never set on JDK 8 and 11. `owned` says that a thread had
    /// the lock to itself at that moment, which is looked into if the park may have timed out.
    ParkEnd { interrupted: bool, owned: bool },
    /// The thread is about to unpark `target`, whose blocker is `lock` (for a condition, its lock).
    Unpark {
        target: ThreadId,
        lock: Option<LockId>,
        stack: Option<StackId>,
    },
    /// The thread, which holds `lock`, moved `target` from a condition to the lock's queue.
    ConditionSignal {
        lock: LockId,
        target: ThreadId,
        stack: Option<StackId>,
    },

    /// The thread blocks on a monitor that `owner` holds.
    MonitorEnter {
        lock: LockId,
        stack: Option<StackId>,
        owner: Option<ThreadId>,
        flags: WaitFlags,
    },
    /// The thread has the monitor; `slept` is absent when the agent cannot tell.
    /// After a [`WaitFlags::REENTRY`] it only woke, and may block [`WaitFlags::AGAIN`].
    MonitorEntered { lock: LockId, slept: Option<bool> },
    /// The thread released a monitor and woke a waiter. Releases that wake nobody are not seen.
    MonitorExit {
        lock: LockId,
        stack: Option<StackId>,
        /// 0 if the stack is exact. Otherwise the compiled code lacks debug
        /// information here, so its innermost frames may be wrong; equal numbers are one place.
        uncertain_site: u32,
    },
    /// The thread calls `Object.wait`, and so releases the monitor. A `timeout` of 0 is none.
    MonitorWait {
        lock: LockId,
        stack: Option<StackId>,
        timeout: Nanos,
        flags: WaitFlags,
    },
    /// The thread woke from `Object.wait`, and has yet to take the monitor again.
    MonitorWaited { lock: LockId, timed_out: bool },
    /// The thread, which holds the monitor, notifies its longest waiter or all of them.
    MonitorNotify {
        lock: LockId,
        stack: Option<StackId>,
        all: bool,
    },
    /// The JVM gave an object of `class` a full monitor.
    MonitorInflate { class: TextId },
    /// The JVM took a full monitor back.
    MonitorDeflate { class: TextId },

    /// A look at the owner of a lock that has waiters. The event has no thread.
    HolderSample {
        lock: LockId,
        owner: Owner,
        stack: Option<StackId>,
        source: SampleSource,
        /// If the thread ran code without debug information between safepoints, how many of the
        /// innermost frames are that code's. Of those, only the outermost's method is certain.
        uncertain_frames: u32,
        /// If `stack` is that of a safepoint just ahead, the stack of the very instruction. It shows
        /// better what the thread was doing, but can name the wrong inlined methods.
        finer_stack: Option<StackId>,
    },
    /// The sampler found the event's thread spinning for a monitor, in no recorded wait. The sample
    /// stands for `weight` of such time.
    MonitorSpin { lock: LockId, weight: Nanos },
    /// The wait for `lock` that this virtual thread has begun turns out to keep its carrier.
    Pinned { lock: Option<LockId> },
    /// A snapshot was asked for, or the recording ends. The waits open now are its content, and
    /// the [`SampleSource::Dump`] samples since the previous one name the owners.
    MonitorDump,

    /// Where the event's thread is, while it is in no recorded wait or sleep. It is `running` if it
    /// uses a processor or is ready to, and not if it rests in a system call.
    ThreadSample {
        stack: Option<StackId>,
        running: bool,
    },
    /// The event's thread is one of those that hold `lock` to read, and has done so for a while.
    SharedHolder {
        lock: LockId,
        stack: Option<StackId>,
    },
    /// The event's thread has waited a while for a future, and is a worker of the executor `pool`,
    /// which has `workers` threads and `queued` tasks, and will start no thread for those.
    /// `own_task` says that the future's own task was found among them.
    PoolWorker {
        pool: LockId,
        workers: u32,
        queued: u64,
        own_task: bool,
    },
    /// The event's thread has waited a while for a future whose task `runner` is running.
    TaskRunner { runner: ThreadId },
    /// What the bytecode says of a `stack` that holds a lock. `frame` counts from the innermost, and
    /// is the first outside the JDK whose method goes on to unlock. It is absent if no method does.
    ReleaseSite { stack: StackId, frame: Option<u32> },
    /// The same for a `stack` that waits for a permit or an item. The `frame` releases that
    /// semaphore, or adds to that queue.
    ReturnSite { stack: StackId, frame: Option<u32> },
    /// `queued` virtual threads are ready to run and have no carrier, until the next such event.
    /// Unless that is 0, a `CarrierUse` with the same time follows for each of the `carriers`.
    CarrierQueue { queued: u64, carriers: u32 },
    /// The event's virtual thread has a carrier that others wait for. It is `pinned` if it keeps
    /// the carrier although it is blocked, parked or asleep.
    CarrierUse {
        stack: Option<StackId>,
        pinned: bool,
    },
    /// No thread of the process ran from the event's time to `until`, though one was due to.
    ProcessStopped { until: Nanos },
    /// From the event's time to `until`, the process's threads together ran for `used` and were
    /// `ready` without a processor for that long. Its cgroup was `throttled` for that much wall time.
    ProcessorUse {
        until: Nanos,
        used: Nanos,
        ready: Nanos,
        throttled: Nanos,
    },

    /// The JVM began to stop all threads for `operation`.
    SafepointBegin { operation: TextId },
    /// The safepoint ended. `operations` is how many ran in it, or 0 if the JVM does not tell.
    SafepointEnd { operation: TextId, operations: u32 },
    /// A collection pause began.
    GcStart,
    /// The pause ended. The heap's bytes were read soon after, and are 0 if they could not be.
    GcFinish { used: u64, committed: u64 },
    /// A class was loaded. `loader` numbers the defining loader; 0 is the boot loader.
    ClassLoad {
        class: TextId,
        loader: u32,
        loader_class: Option<TextId>,
    },
    /// A class was unloaded.
    ClassUnload {
        class: TextId,
        loader: u32,
        loader_class: Option<TextId>,
    },
    /// A class loader was collected.
    ClassLoaderUnload { loader: u32, loader_class: TextId },
    /// The JIT installed code.
    CompiledMethodLoad {
        method: MethodId,
        address: u64,
        size: u32,
    },
    /// Compiled code was discarded. `method` is absent if its load was not recorded.
    CompiledMethodUnload {
        method: Option<MethodId>,
        address: u64,
        size: u32,
    },

    /// The user marked this moment.
    Marker { name: TextId },
    /// A span begins. Its number `span` is unique within the process, and `id` ends its id.
    SpanBegin {
        span: u64,
        name: TextId,
        id: IdPiece,
        mode: SpanMode,
    },
    /// The next piece of a long id, ahead of its span's beginning.
    SpanId { span: u64, id: IdPiece },
    /// A detached span has this name for good.
    SpanName { span: u64, name: TextId },
    /// The event's thread begins to work for a span. The thread with the id `from` handed the work
    /// out at `since`; both are 0 if that is not known.
    SpanEnter { span: u64, since: Nanos, from: u64 },
    /// The event's thread ends its work for a span.
    SpanLeave { span: u64 },
    /// A span ends, on any thread. It may have ended before, or begun before the recording.
    SpanEnd { span: u64 },
    /// The agent emptied its caches. Nothing later refers to a definition from before.
    MetadataReset,
    /// `count` events were dropped between the event's time and `until`. They belong to the event's
    /// thread, or, if it has none, to any thread.
    Lost { count: u64, until: Nanos },
    /// A mechanism stopped, or something else happened that limits the answer. One sentence.
    Notice { text: TextId },
    /// A [`Mechanism`](crate::Mechanism) failed, or another tool displaced it, at some time before
    /// this. The headers of later files have it as off.
    MechanismOff { mechanism: TextId, why: TextId },
    /// `count` events of the JVM itself (pauses, classes, code, inflation) were dropped. Unlike
    /// after `Lost`, the waits of that time are intact.
    VmEventsLost { count: u64 },
    /// The agent's account of itself since the recording began.
    AgentCost {
        /// Processor time of the agent's own threads.
        background: Nanos,
        /// Time in probes on application threads, estimated from a timed share of them.
        probes: Nanos,
        /// Stacks found by their raw frame key.
        stack_hits: u64,
        /// Stacks that had to be decoded.
        stack_misses: u64,
    },
    /// The JVM is exiting.
    VmEnd,
}

impl EventKind {
    /// The flags of an event that begins a park on `wanted`, or a wait to enter it.
    pub fn flags_of_wait_for(&mut self, wanted: Option<LockId>) -> Option<&mut WaitFlags> {
        match self {
            Self::ParkBegin { lock, flags, .. } if *lock == wanted => Some(flags),
            Self::MonitorEnter { lock, flags, .. } if Some(*lock) == wanted => Some(flags),
            _ => None,
        }
    }
}

/// Facts about the beginning of a wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct WaitFlags(pub u8);

impl WaitFlags {
    /// Nothing special.
    pub const NONE: Self = Self(0);
    /// The thread woke, did not get the lock, and goes on with the acquisition of its last wait.
    pub const AGAIN: Self = Self(1);
    /// The thread was already waiting: before the attach, or in an earlier epoch or file. A reader
    /// that has this thread's wait open ignores the event.
    pub const ONGOING: Self = Self(2);
    /// The park awaits a condition of the lock, not the lock.
    pub const CONDITION: Self = Self(4);
    /// The timeout is a wall-clock deadline.
    pub const ABSOLUTE: Self = Self(8);
    /// A virtual thread keeps its carrier while it waits.
    pub const PINNED: Self = Self(16);
    /// The thread takes the monitor back after `Object.wait`.
    pub const REENTRY: Self = Self(32);

    /// Whether all of `flags` are set.
    #[inline]
    pub const fn has(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// These flags, and `flags` too if `set`.
    #[inline]
    #[must_use]
    pub const fn with(self, flags: Self, set: bool) -> Self {
        if set { Self(self.0 | flags.0) } else { self }
    }
}

/// Who had a lock when it was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Owner {
    /// Nobody: the next owner has not woken yet.
    Free,
    /// Somebody whom the lock does not name, such as readers or the takers of permits.
    Unnamed,
    /// A thread that was running Java code, or ready to.
    Running(ThreadId),
    /// A thread that was asleep, blocked or in native code, or whose state is not known.
    Resting(ThreadId),
}

/// How a sample came about, which says what it is evidence of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum SampleSource {
    /// The sampler read the owner at a random moment. These are a fair sample of who holds the
    /// lock, and have no stack.
    Read,
    /// A CPU-time signal found the thread holding the lock. These are a fair sample of where that
    /// thread is while it runs with the lock, but not of which thread holds it.
    Signal,
    /// The sampler asked the JVM for the stack of a thread that held the lock before and after.
    /// These favour long holds.
    Walk,
    /// A walk for a `MonitorDump`, or for a wait that began before the attach.
    Dump,
}
