//! Renders an analysis. Every format draws on the same numbers.
#![forbid(unsafe_code)]

pub mod dump;
pub mod explain;
pub mod filters;
pub mod findings;
pub mod share;
pub mod summary;
pub mod terminal;

pub use evtrace_analysis::units;
