//! Traces that are written without a JVM, so that every number in them is known beforehand.

mod script;
mod stories;

pub use script::{Party, Script};
pub use stories::{HOSTILE_NAMES, Shop, deadlock, hostile, storm};

/// A millisecond in nanoseconds.
pub const MS: u64 = 1_000_000;
