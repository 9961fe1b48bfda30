//! Formats for other tools. Each is a sink that writes itself out when the analysis is done.

mod chrome;
mod collapsed;
mod labels;
mod parquet;
mod pprof;
mod pprof_builder;
mod pprof_proto;

use evtrace_analysis::{Activity, Blame, Method, Stack, Tables, Wait, Waiter};

pub use chrome::Chrome;
pub use collapsed::Collapsed;
pub(crate) use labels::{common_labels, portable_labels};
pub use parquet::Parquet;
pub use pprof::Pprof;
pub(crate) use pprof_builder::{ProfileBuilder, stand_in};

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

/// The application's method behind a blame, or the key that stands in for it.
pub(crate) fn cause(blame: &Blame, tables: &Tables) -> String {
    let cause = blame.holder().and_then(|holder| tables.cause_of(holder));
    match cause.map_or_else(|| blame.stack(), Ok) {
        Ok(stack) => tables.top_method(stack).to_string(),
        Err(stand_in) => stand_in.to_owned(),
    }
}

/// Readers add counts up, so a wait counts once: for the part with this index.
pub(crate) fn largest_part(wait: &Wait<'_>) -> Option<usize> {
    (0..wait.parts.len()).max_by_key(|&index| wait.parts[index].ns)
}
