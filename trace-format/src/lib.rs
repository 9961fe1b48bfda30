//! The trace: its event model, its writer and its reader.
#![forbid(unsafe_code)]

pub mod limits;
mod model;
mod read;
mod reference;
mod wire;
mod write;

pub use model::*;
pub use read::*;
pub use reference::Reference;
pub use wire::FORMAT_VERSION;
pub use wire::chunk::MAGIC;
pub use wire::code::CodeList;
pub use write::TraceWriter;
