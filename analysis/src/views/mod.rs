//! Sinks that condense waits into what a report shows.

mod activity;
mod aspect;
mod grouping;
mod overview;
mod tally;
mod worst;

pub use activity::Activity;
pub use aspect::Aspect;
pub use grouping::{Grouping, Row};
pub use overview::{HolderFinding, LockFinding, Overview};
pub use worst::{Worst, WorstWait};
