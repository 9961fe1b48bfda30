//! Sinks that condense waits into what a report shows.

mod aspect;
mod grouping;
mod overview;
mod worst;

pub use aspect::Aspect;
pub use grouping::{Grouping, Row};
pub use overview::{HolderFinding, LockFinding, Overview};
pub use worst::{Worst, WorstWait};
