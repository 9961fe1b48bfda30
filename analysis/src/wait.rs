//! What the analysis finds: waits, the parts that they are made of, and the timeline around them.
//!
//! Times are nanoseconds on the clock of the recording that they belong to.

use evtrace_format::Header;

use crate::tables::{CauseRef, Lock, SpanPath, Stack, Tables, Thread};

/// Receives the findings as they are made. Waits come in batches, and in no particular order.
pub trait Sink {
    /// A recording begins. All that follows, up to the next call, belongs to it.
    fn recording(&mut self, _header: &Header) {}
    /// A wait that passed the filter.
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables);
    /// Something else that happened within the filter's time range.
    fn span(&mut self, _span: &Span<'_>) {}
    /// Whether a wait's parts may be merged if they differ only in their times and in their holders'
    /// threads and `cause`. That is faster where queues are long.
    fn takes_sums(&self) -> bool {
        false
    }
}

/// Discards everything, for those who want only the [`Summary`](crate::Summary).
impl Sink for () {
    fn wait(&mut self, _: &Wait<'_>, _: &Tables) {}
    fn takes_sums(&self) -> bool {
        true
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn recording(&mut self, header: &Header) {
        (**self).recording(header);
    }
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        (**self).wait(wait, tables);
    }
    fn span(&mut self, span: &Span<'_>) {
        (**self).span(span);
    }
    fn takes_sums(&self) -> bool {
        (**self).takes_sums()
    }
}

impl<S: Sink> Sink for Option<S> {
    fn recording(&mut self, header: &Header) {
        self.iter_mut().for_each(|sink| sink.recording(header));
    }
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.iter_mut().for_each(|sink| sink.wait(wait, tables));
    }
    fn span(&mut self, span: &Span<'_>) {
        self.iter_mut().for_each(|sink| sink.span(span));
    }
    fn takes_sums(&self) -> bool {
        self.iter().all(S::takes_sums)
    }
}

/// Feeds two sinks.
impl<A: Sink, B: Sink> Sink for (A, B) {
    fn recording(&mut self, header: &Header) {
        self.0.recording(header);
        self.1.recording(header);
    }
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.0.wait(wait, tables);
        self.1.wait(wait, tables);
    }
    fn span(&mut self, span: &Span<'_>) {
        self.0.span(span);
        self.1.span(span);
    }
    fn takes_sums(&self) -> bool {
        self.0.takes_sums() && self.1.takes_sums()
    }
}

/// One attempt to take a lock, or one idle wait.
#[derive(Clone, Copy, Debug)]
pub struct Wait<'a> {
    /// Who waited for what.
    pub waiter: Waiter,
    /// When it began, or the start of the filter's range if that is later.
    pub start: u64,
    /// When it ended, or the end of the filter's range if that is earlier.
    pub end: u64,
    /// The sum of the parts. Less than `end - start` only if a frame filter dropped some.
    pub blocked_ns: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// The thread that woke the waiter last, and when, if that was seen.
    pub woken_by: Option<(Thread, u64)>,
    /// Where its time went, in order of their start. Never empty.
    pub parts: &'a [Part],
    /// The span that the waiter worked for.
    pub span: Option<SpanPath>,
    /// That of each part's holder. Empty without spans, and for a sink that takes sums.
    pub holder_spans: &'a [Option<SpanPath>],
}

/// What is known of a wait from its beginning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiter {
    /// The thread that waits.
    pub thread: Thread,
    /// Its stack, up to the frame that asked for the lock.
    pub stack: Option<Stack>,
    /// What it waits for.
    pub lock: Lock,
    /// In which way it waits.
    pub kind: WaitKind,
    /// Whether it takes the lock back after a `notify` or `signal`.
    pub reentry: bool,
    /// Whether a virtual thread kept its carrier meanwhile.
    pub pinned: bool,
}

/// The ways to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum WaitKind {
    Monitor,
    ClassInit,
    ReentrantLock,
    ReadLock,
    WriteLock,
    Semaphore,
    Synchronizer,
    Resource,
    Result,
    Backpressure,
    Carrier,
    ObjectWait,
    Condition,
    Park,
    Sleep,
}

impl WaitKind {
    /// Every kind. `--kind` offers these.
    pub const ALL: &[Self] = &[
        Self::Monitor,
        Self::ClassInit,
        Self::ReentrantLock,
        Self::ReadLock,
        Self::WriteLock,
        Self::Semaphore,
        Self::Synchronizer,
        Self::Resource,
        Self::Result,
        Self::Backpressure,
        Self::Carrier,
        Self::ObjectWait,
        Self::Condition,
        Self::Park,
        Self::Sleep,
    ];

    /// Whether it is an attempt to take a lock or a semaphore's permit, which `--kind lock` selects.
    pub fn is_lock(self) -> bool {
        matches!(
            self,
            Self::Monitor
                | Self::ClassInit
                | Self::ReentrantLock
                | Self::ReadLock
                | Self::WriteLock
                | Self::Semaphore
                | Self::Synchronizer
        )
    }

    /// Its key under the aspect `kind`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Monitor => "monitor",
            Self::ClassInit => "class-init",
            Self::ReentrantLock => "reentrant-lock",
            Self::ReadLock => "read-lock",
            Self::WriteLock => "write-lock",
            Self::Semaphore => "semaphore",
            Self::Synchronizer => "synchronizer",
            Self::Resource => "resource",
            Self::Result => "result",
            Self::Backpressure => "backpressure",
            Self::Carrier => "carrier",
            Self::ObjectWait => "object-wait",
            Self::Condition => "condition",
            Self::Park => "park",
            Self::Sleep => "sleep",
        }
    }

    /// Whether the thread has nothing to do, as opposed to being kept from it.
    #[inline]
    pub fn is_idle(self) -> bool {
        matches!(
            self,
            Self::ObjectWait | Self::Condition | Self::Park | Self::Sleep
        )
    }
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The thread got the lock, or was woken from idle waiting.
    Acquired,
    /// It timed out or was interrupted.
    GaveUp,
    /// It was still waiting when the trace ended.
    Open,
    /// Its end was among lost events.
    Lost,
}

impl Outcome {
    /// Its name in JSON and CSV.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Acquired => "acquired",
            Self::GaveUp => "gave_up",
            Self::Open => "open",
            Self::Lost => "lost",
        }
    }
}

/// A share of one wait that has one explanation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// Its blocked time. That is `end - start`, except where parts are merged and their spans
    /// overlap: in a wait of very many parts, and for a sink that [takes sums](Sink::takes_sums).
    pub ns: u64,
    /// Who or what the time goes to.
    pub blame: Blame,
    /// How that is known.
    pub evidence: Evidence,
    /// Whether the JVM had stopped all threads meanwhile.
    pub pause: Option<Pause>,
}

/// Who or what blocked time goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blame {
    /// A thread held the lock or resource, or did the work that was waited for. For an idle wait: it ended the wait.
    Holder(Holder),
    /// The lock was free, and the next owner had not woken yet.
    HandOff,
    /// The process was stopped, throttled or starved of processors.
    Cpu,
    /// The trace does not say.
    Unknown,
    /// Only for idle waits: it timed out, or never ended.
    Nobody,
}

impl Blame {
    /// The key of hand-off time under a holder aspect.
    pub const HAND_OFF: &'static str = "[hand-off]";
    /// The key of time that the machine is to blame for.
    pub const CPU: &'static str = "[cpu]";
    /// The key of unknown time under a holder aspect.
    pub const UNKNOWN: &'static str = "[unknown]";
    /// The key of idle time that no thread ended.
    pub const NOBODY: &'static str = "[nobody]";
    /// The key of a method or stack where only the thread is known.
    pub const NO_STACK: &'static str = "[no stack]";

    /// The holder, if there is one.
    #[inline]
    pub fn holder(&self) -> Option<&Holder> {
        match self {
            Self::Holder(holder) => Some(holder),
            _ => None,
        }
    }

    /// The holder's stack, or else the key that stands in for it.
    #[inline]
    pub fn stack(&self) -> Result<Stack, &'static str> {
        match self {
            Self::Holder(holder) => holder.stack.ok_or(Self::NO_STACK),
            Self::HandOff => Err(Self::HAND_OFF),
            Self::Cpu => Err(Self::CPU),
            Self::Unknown => Err(Self::UNKNOWN),
            Self::Nobody => Err(Self::NOBODY),
        }
    }
}

/// A thread that holds a lock, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    /// The thread.
    pub thread: Thread,
    /// Its stack, up to the locking frame.
    pub stack: Option<Stack>,
    /// Whether the locking frame is a best guess.
    pub inferred: bool,
    /// Its whole stack at about that time, if it was sampled: what it was doing with the lock.
    pub doing: Option<Stack>,
    /// Present if it was itself waiting for another lock.
    pub cause: Option<CauseRef>,
}

impl Holder {
    /// A holder whose locking frame is certain, or wholly unknown.
    #[inline]
    pub(crate) fn at(thread: Thread, stack: Option<Stack>) -> Self {
        Self {
            thread,
            stack,
            inferred: false,
            doing: None,
            cause: None,
        }
    }
}

/// What a part's blame rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    /// A release that was seen.
    Release,
    /// Samples taken during this very stretch of time.
    Sample,
    /// Samples taken during other, like stretches of time. Right in sum, not for one wait.
    Statistical,
    /// The owner that a waiter read, or the thread that last took the lock.
    Owner,
    /// Nothing.
    None,
}

impl Evidence {
    /// Whether it is samples of either sort.
    #[inline]
    pub fn is_sampled(self) -> bool {
        matches!(self, Self::Sample | Self::Statistical)
    }
}

/// Why the JVM had stopped all threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pause {
    /// To collect garbage.
    Gc,
    /// For another VM operation.
    Safepoint,
}

/// An item on the timeline that is no wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    /// What it is.
    pub kind: SpanKind,
    /// The VM operation or the marker's name; otherwise empty.
    pub name: &'a str,
    /// When it began.
    pub start: u64,
    /// When it ended; for a marker, the same.
    pub end: u64,
}

/// The sorts of [`Span`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpanKind {
    /// A collection pause. A safepoint usually surrounds it.
    Gc,
    /// A safepoint.
    Safepoint,
    /// A moment that the user marked.
    Marker,
    /// A stretch in which events were dropped.
    Lost,
}

/// A wait that has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenWait {
    /// Who waits for what.
    pub waiter: Waiter,
    /// When it began.
    pub since: u64,
    /// Whether it has a timeout.
    pub timed: bool,
    /// Who has the lock, by the latest evidence.
    pub holder: Option<Holder>,
}

/// Threads that wait for each other for ever.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deadlock {
    /// What keeps them.
    pub kind: DeadlockKind,
    /// Unless they wait for carriers, each wait's holder is the thread of the next, and the last
    /// one's is the first.
    pub waits: Vec<OpenWait>,
}

/// The sorts of [`Deadlock`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadlockKind {
    /// Each thread has what the one before it waits for. A reader that asks to write is such a circle too.
    Cycle,
    /// All workers of a pool wait for tasks in its queue.
    Pool,
    /// All carriers are pinned by threads that wait for a thread without one.
    Carriers,
}
