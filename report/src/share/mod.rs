//! The HTML page, exports, diffs and check results.

pub mod check;
pub mod diff;
pub mod export;
pub mod fleet;
pub mod html;

mod wording;
