//! Support for tests that start real JVMs.
//!
//! A test picks a [`Jdk`], runs a [`Scenario`] of the Java harness on it, and compares the
//! [`Trace`] with what the scenario knows for itself: its facts, or the [`Truth`] of its log.
//! Everything here panics on failure, with the output that explains it.

mod accuracy;
mod archive;
mod artifacts;
mod cases;
mod command;
mod folder;
mod jdk;
mod jvm;
mod libraries;
mod machine;
mod optional;
mod process;
mod scenario;
mod skip;
pub mod synthetic;
mod tally;
mod trace;
mod truth;

pub use accuracy::Accuracy;
pub use archive::{Archive, Sharing};
pub use artifacts::{agent_library, evtrace_binary, harness_jar, repository};
pub use cases::{CASES, Case, Contention};
pub use command::{Output, evtrace, evtrace_command, run_to_end, until};
pub use jdk::{Jdk, jdk, jdks, jdks_from, matrix};
pub use jvm::{Finished, Jvm};
pub use libraries::Library;
pub use machine::{Claim, exclusive};
pub use optional::{async_profiler, debian_jars, program, stalling_libraries};
pub use process::Usage;
pub use scenario::Scenario;
pub use skip::skip;
pub use tally::Tally;
pub use trace::{Deadlock, Dump, Report, Row, Trace, methods};
pub use truth::{Hold, Truth};
