//! The entries of a lock's log.

use crate::tables::{CauseRef, Stack, Thread};

/// Something that happened to a lock.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mark {
    /// One more thread waits. It saw this owner.
    Blocked(Option<Thread>),
    /// A waiter woke, lost to another thread, and waits on. It saw this owner.
    Retried(Option<Thread>),
    /// A thread got the lock.
    Took(Taking),
    /// A waiter left without the lock.
    Left,
    /// The owner let go and woke a waiter.
    Released(Release),
    /// The owner was read at a random moment.
    Read(Reading),
    /// The owner's stack was seen.
    Seen(Sighting),
}

/// A [`Mark`] and its time.
pub(crate) type Entry = (u64, Mark);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Taking {
    pub thread: Thread,
    /// Up to its locking frame.
    pub stack: Option<Stack>,
    /// Whether the thread counted as a waiter.
    pub queued: bool,
    /// When its wait began. Before that it may have had the lock, unseen.
    pub since: u64,
    /// Whether it has the lock to itself from here on. A reader does not, and a thread that waited
    /// for a class's initialization holds nothing.
    pub exclusive: bool,
    /// When it was unparked, or 0.
    pub unparked: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Release {
    pub thread: Thread,
    /// Up to the frame that let go.
    pub stack: Option<Stack>,
    pub exit: Exit,
}

impl Release {
    pub fn exact(thread: Thread, stack: Option<Stack>) -> Self {
        Self {
            thread,
            stack,
            exit: Exit::Precise,
        }
    }
}

/// How far a release's stack can be believed. Its time and thread are always right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Exit {
    Precise,
    /// It comes from this place in code that lacks debug information.
    Imprecise(u32),
    /// Its top frame holds no monitor. The place is as for `Imprecise`, or 0.
    Impossible(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reading {
    Free,
    Unnamed,
    Running(Thread),
    Resting(Thread),
}

impl Reading {
    pub fn thread(self) -> Option<Thread> {
        match self {
            Self::Running(thread) | Self::Resting(thread) => Some(thread),
            Self::Free | Self::Unnamed => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub thread: Thread,
    /// All of it.
    pub stack: Stack,
    /// The stack up to its last certain method, if that was compiled without full debug information.
    pub certain: Option<Stack>,
    /// The stack of the very instruction, if `stack` is that of a safepoint ahead.
    pub finer: Option<Stack>,
    pub source: Source,
    pub cause: Option<CauseRef>,
}

impl Sighting {
    /// One whose frames are all precise.
    pub fn plain(thread: Thread, stack: Stack, source: Source) -> Self {
        Self {
            thread,
            stack,
            certain: None,
            finer: None,
            source,
            cause: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Source {
    /// A fair sample of a running owner.
    Signal,
    /// A sample that favours long holds and resting owners.
    Walk,
    /// No sample: the owner notified or signalled.
    Notify,
}
