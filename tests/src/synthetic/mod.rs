//! Traces that are written without a JVM, so that every number in them is known beforehand.

mod crowds;
mod script;
mod spans;
mod stories;

pub use crowds::{many_locks, queue, service, storm};
pub use script::{Party, Script};
pub use spans::requests;
pub use stories::{HOSTILE_NAMES, Shop, deadlock, hostile};

/// A millisecond in nanoseconds.
pub const MS: u64 = 1_000_000;
