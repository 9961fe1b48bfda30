//! Formats for other tools. Each is a sink that writes itself out when the analysis is done.

mod chrome;
mod collapsed;
mod pprof;
mod pprof_proto;

use evtrace_analysis::{Activity, Blame, Method, Stack, Tables, Waiter};

pub use chrome::Chrome;
pub use collapsed::Collapsed;
pub use pprof::Pprof;

/// Whose stack blocked time is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The code that held the lock.
    Holder,
    /// The same up to what it was doing with the lock, where a sample shows that.
    Doing,
    /// The code that waited for it.
    Waiter,
}

impl Side {
    /// This side's stack, or the key that stands in for it.
    fn stack(self, waiter: &Waiter, blame: &Blame) -> Result<Stack, &'static str> {
        match self {
            Self::Holder => blame.stack(),
            Self::Doing => blame
                .holder()
                .and_then(|holder| holder.doing)
                .map_or_else(|| blame.stack(), Ok),
            Self::Waiter => waiter.stack.ok_or(Blame::NO_STACK),
        }
    }
}

/// What a holder was doing, as the one method that a report names.
fn activity(blame: &Blame, tables: &Tables) -> Option<Method> {
    let holder = blame.holder()?;
    Some(Activity::of(holder.stack?, holder.doing?, tables)?.method)
}
