//! Tells a recording event by event, for `evtrace dump`. It adds what the agent leaves to the
//! reader: thread states, why a park ended, which parks make one acquisition, re-entry after
//! `notify`, and the content of a monitor dump.

mod backlog;
mod fact;
mod glossary;
mod names;
mod narrator;
mod park;
mod sieve;
#[cfg(test)]
mod tests;
mod waits;

pub use fact::*;
pub use glossary::Glossary;
pub use names::ThreadNames;
pub use narrator::Narrator;
pub use sieve::Sieve;
