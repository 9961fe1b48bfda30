//! Tells a recording event by event, for `evtrace dump`. It adds what the agent leaves to the
//! reader: thread states, why a park ended, which parks make one acquisition, re-entry after
//! `notify`, and the content of a monitor dump.

mod backlog;
mod fact;
mod glossary;
mod narrator;
mod park;
mod waits;

pub use fact::*;
pub use glossary::Glossary;
pub use narrator::Narrator;
