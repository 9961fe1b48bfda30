//! The analysis on traces that are written by hand, so that every answer is known exactly.

mod accuracy;
mod deadlocks;
mod filters;
mod inlining;
mod properties;
mod reentry;
mod releases;
mod samples;
mod script;
mod simulator;
mod stalls;
