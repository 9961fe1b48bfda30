//! The attach client: finds a JVM, loads the agent into it, and reaches the trace that it writes.

pub mod agent;
pub mod class_dump;
pub mod jvm;
pub mod libc;
pub mod library;
pub mod maven;
mod own_folder;
pub mod remote_trace;
pub mod settings;
pub mod trace_name;
