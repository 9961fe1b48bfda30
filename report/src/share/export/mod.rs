//! Formats for other tools. Each is a sink that writes itself out when the analysis is done.

mod chrome;
mod collapsed;
mod pprof;
mod pprof_proto;

use evtrace_analysis::{Blame, Stack, Waiter};

pub use chrome::Chrome;
pub use collapsed::Collapsed;
pub use pprof::Pprof;

/// Whose stack blocked time is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The code that held the lock.
    Holder,
    /// The code that waited for it.
    Waiter,
}

impl Side {
    /// This side's stack, or the key that stands in for it.
    fn stack(self, waiter: &Waiter, blame: &Blame) -> Result<Stack, &'static str> {
        match self {
            Self::Holder => blame.stack(),
            Self::Waiter => waiter.stack.ok_or(Blame::NO_STACK),
        }
    }
}
