//! Reads, patches and generates the few class files that the agent needs.
//!
//! Classes are generated rather than compiled, because they use internals that no single JDK has
//! all of. Nothing here panics on any input.
#![forbid(unsafe_code)]

mod assembler;

mod bytecode;
mod class;
mod constants;
pub mod hooks;
mod monitor_regions;
mod releases;

pub use class::ClassError;
pub use monitor_regions::{MonitorRegions, monitor_exits};
pub use releases::Releases;
