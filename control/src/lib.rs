//! What the command and the agent agree on, apart from the trace itself: the agent's options, the
//! messages that control a running agent, and how recordings share a folder.
#![forbid(unsafe_code)]

#[cfg(target_os = "linux")]
pub mod files;
pub mod messages;
pub mod options;
