//! Which waits an analysis looks at.

mod pattern;
mod selection;
mod window;

pub use pattern::Pattern;
pub(crate) use selection::Selection;
pub use window::{Moment, Window};

/// Which waits, and which parts of them, count. The default is all contention.
///
/// An empty list selects everything; otherwise one of its patterns has to match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Look at idle waiting, not at contention.
    pub idle: bool,
    /// Leave out the time before this.
    pub from: Option<Moment>,
    /// Leave out the time after this.
    pub to: Option<Moment>,
    /// The names of the waiting threads.
    pub threads: Vec<Pattern>,
    /// The classes of the locks.
    pub lock_classes: Vec<Pattern>,
    /// Keep only time for which the waiter's or the holder's stack has such a frame.
    pub include: Vec<Pattern>,
    /// Leave out time for which the waiter's or the holder's stack has such a frame.
    pub exclude: Vec<Pattern>,
}
