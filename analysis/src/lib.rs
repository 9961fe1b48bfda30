//! Turns a trace into waits, blame and deadlocks. Returns data and prints nothing.
#![forbid(unsafe_code)]

pub mod compare;
pub mod event_log;
pub mod explain;
pub mod units;

mod activity;
mod analyzer;
mod blame;
mod completeness;
mod disturbances;
mod filter;
mod findings;
mod holds;
mod outlet;
mod pattern;
mod spans;
mod summary;
mod tables;
mod tally;
mod views;
mod wait;
mod waits;

pub use activity::Activity;
pub use analyzer::{Analyzer, Error, FilterError, Standing, analyze};
pub use disturbances::Slowdowns;
pub use filter::{Filter, Kinds, Moment, NoMatch, Search, Undecided, Window};
pub use findings::{Finding, FindingKind};
pub use pattern::Pattern;
pub use summary::*;
pub use tables::*;
pub use views::*;
pub use wait::*;
