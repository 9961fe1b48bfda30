//! Turns a trace into waits, blame and deadlocks. Returns data and prints nothing.
#![forbid(unsafe_code)]

pub mod compare;
pub mod narrate;
