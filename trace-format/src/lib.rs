//! The contract between the agent and the command: the event model, the trace's writer and
//! reader, and the messages that control a running agent.
#![forbid(unsafe_code)]

pub mod control;
mod model;
pub mod options;

pub use model::*;
