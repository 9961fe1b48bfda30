//! Where results and messages go.

mod console;
mod draft;
mod file;
#[cfg(target_os = "linux")]
pub mod recording;
#[cfg(target_os = "linux")]
pub mod stacks;

pub use console::{Format, is_closed_pipe, progress_bar, say, warn};
#[cfg(target_os = "linux")]
pub use console::{note, print_json};

#[cfg(target_os = "linux")]
pub use draft::Draft;
pub use file::Output;
