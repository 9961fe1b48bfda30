//! Reads traces. Nothing here trusts a file: whatever its bytes, reading does not panic, keeps to
//! the [`limits`](crate::limits), and gives all that is intact.
//!
//! ```text
//! discover -> parts -> file -> input          paths to files to intact chunks
//!               \-> content -> block, merge   chunks to definitions and ordered events
//! ```

mod audit;
mod block;
mod content;
mod definitions;
mod discover;
mod file;
mod input;
mod merge;
mod parts;
mod problem;
mod recording;
mod ties;
mod virtual_threads;

pub use definitions::Definitions;
pub use discover::{follow, follow_parts, open, open_stream, open_where};
pub use problem::{Error, Problem, Shortfall, Warning};
pub use recording::{Next, Outcome, Progress, Recording};
