//! Sinks that condense waits into what a report shows.

mod aspect;
mod grouping;

pub use aspect::Aspect;
pub use grouping::{Grouping, Row};
