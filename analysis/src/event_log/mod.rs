//! Tells a recording event by event, for `evtrace dump`. It adds what the agent leaves to the
//! reader: thread states, why a park ended, which parks make one acquisition, re-entry after
//! `notify`, and the content of a monitor dump.

mod backlog;
mod fact;
mod glossary;
mod line_filter;
mod log;
mod names;
mod park;
#[cfg(test)]
mod tests;

pub use fact::*;
pub use glossary::Glossary;
pub use line_filter::LineFilter;
pub use log::EventLog;
pub use names::ThreadNames;
