//! Says what held threads up, worst first: hangs, and then each lock, pool, result or queue that
//! cost enough to matter.

mod cause;
mod costs;
mod hang_sentences;
mod hangs;
mod sentences;

pub(crate) use costs::Costs;
pub(crate) use hangs::{Hang, all_pinned, hangs};

use crate::tables::{Lock, Stack};

/// One reason why threads waited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What sort of reason it is.
    pub kind: FindingKind,
    /// The stack up to the application's method that is to blame, if that is known.
    pub cause: Option<Stack>,
    /// That thread's whole stack most of the time, if it was seen.
    pub doing: Option<Stack>,
    /// What threads waited for, or the first of several that count as one.
    pub lock: Option<Lock>,
    /// How long they waited in all.
    pub blocked_ns: u64,
    /// What happened and what usually helps, in a few sentences. Users' names are not escaped.
    pub text: String,
}

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FindingKind {
    /// Threads wait for each other for ever.
    Deadlock,
    /// Threads wait for something that is not being given back.
    Stuck,
    /// Threads take turns at a lock.
    Lock,
    /// A pool's things are all in use.
    Resource,
    /// Threads wait for a value that another computes.
    Result,
    /// A queue is full.
    Backpressure,
    /// Virtual threads have no carrier.
    Carriers,
    /// The process does not get the processors.
    Cpu,
}

impl FindingKind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deadlock => "deadlock",
            Self::Stuck => "stuck",
            Self::Lock => "lock",
            Self::Resource => "resource",
            Self::Result => "result",
            Self::Backpressure => "backpressure",
            Self::Carriers => "carriers",
            Self::Cpu => "cpu",
        }
    }

    /// Whether the threads are still waiting, and nothing suggests that they will stop.
    pub fn is_hang(self) -> bool {
        matches!(self, Self::Deadlock | Self::Stuck)
    }
}
