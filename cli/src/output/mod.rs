//! Where results and messages go.

mod console;
mod draft;
mod file;
pub mod recording;
pub mod stacks;

pub use console::{Format, is_closed_pipe, note, print_json, progress_bar, say, warn};

pub use draft::Draft;
pub use file::Output;
