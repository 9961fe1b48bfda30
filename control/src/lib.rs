//! What the command and the agent agree on, apart from the trace itself: the agent's options, and
//! the messages that control a running agent.
#![forbid(unsafe_code)]

pub mod messages;
pub mod options;
