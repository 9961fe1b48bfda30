//! The ids that an event uses, each of which needs a definition in the event's epoch.

use std::fmt;

use crate::{ClassId, Definition, Event, LockId, MethodId, StackId, TextId, ThreadId};

/// An id of any sort. Events name no class directly; methods do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Reference {
    Thread(ThreadId),
    Lock(LockId),
    Stack(StackId),
    Method(MethodId),
    Class(ClassId),
    Text(TextId),
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread(id) => write!(f, "thread {}", id.get()),
            Self::Lock(id) => write!(f, "lock {}", id.get()),
            Self::Stack(id) => write!(f, "stack {}", id.get()),
            Self::Method(id) => write!(f, "method {}", id.get()),
            Self::Class(id) => write!(f, "class {}", id.get()),
            Self::Text(id) => write!(f, "text {}", id.get()),
        }
    }
}

impl Event {
    /// Visits the event's own thread, and then every id in its kind.
    #[inline]
    pub fn references(&self, mut visit: impl FnMut(Reference)) {
        if let Some(thread) = self.thread {
            visit(Reference::Thread(thread));
        }
        self.kind.references(visit);
    }
}

impl Definition {
    /// The id that this defines.
    pub fn id(&self) -> Reference {
        match *self {
            Self::Thread(id, _) => Reference::Thread(id),
            Self::Lock(id, _) => Reference::Lock(id),
            Self::Stack(id, _) => Reference::Stack(id),
            Self::Method(id, _) => Reference::Method(id),
            Self::Class(id, _) => Reference::Class(id),
            Self::Text(id, _) => Reference::Text(id),
        }
    }
}
