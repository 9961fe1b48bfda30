//! The contract between the agent and the command: the event model, the trace's writer and
//! reader, and the messages that control a running agent.
#![forbid(unsafe_code)]

pub mod control;
pub mod limits;
mod model;
pub mod options;
mod read;
mod reference;
mod wire;
mod write;

pub use model::*;
pub use read::*;
pub use reference::Reference;
pub use wire::FORMAT_VERSION;
pub use wire::chunk::MAGIC;
pub use write::TraceWriter;
