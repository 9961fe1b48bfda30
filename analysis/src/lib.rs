//! Turns a trace into waits, blame and deadlocks. Returns data and prints nothing.
#![forbid(unsafe_code)]

pub mod compare;
pub mod narrate;

mod analyzer;
mod blame;
mod completeness;
mod disturbances;
mod filter;
mod holds;
mod outlet;
mod summary;
mod tables;
mod views;
mod wait;
mod waits;

pub use analyzer::{Analyzer, Error, FilterError, analyze};
pub use completeness::Undecided;
pub use filter::{Filter, Kinds, Moment, NoMatch, Pattern, Search, Window};
pub use summary::*;
pub use tables::*;
pub use views::*;
pub use wait::*;
