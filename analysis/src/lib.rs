//! Turns a trace into waits, blame and deadlocks. Returns data and prints nothing.
#![forbid(unsafe_code)]

pub mod compare;
pub mod narrate;

mod filter;
mod summary;
mod tables;
mod views;
mod wait;

pub use filter::{Filter, Moment, Pattern, Window};
pub use summary::*;
pub use tables::*;
pub use views::*;
pub use wait::*;
