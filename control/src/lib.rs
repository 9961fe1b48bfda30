//! What the command and the agent agree on, apart from the trace itself: the agent's options, the
//! messages that control a running agent, and how recordings share a folder.
#![forbid(unsafe_code)]

pub mod files;
pub mod messages;
pub mod options;
