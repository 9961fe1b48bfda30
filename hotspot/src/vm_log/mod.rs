//! Safepoints and monitor inflation, for which JVMTI has no events.
//!
//! From JDK 11 on they come from the JVM's unified log, which [`LogFile`] receives and [`Parser`]
//! reads. JDK 8 has no such log, so [`PollingPage`] watches how it stops its threads.

mod log_file;
mod parser;
mod polling_page;

pub use log_file::LogFile;
pub use parser::Parser;
pub use polling_page::PollingPage;

/// What JDK 8 and 11 call a safepoint that the JVM takes only to tidy up.
const NO_OPERATION: &str = "no vm operation";

/// Something that the JVM did. Times are on the clock of `System.nanoTime`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Record {
    /// A safepoint ended. `operations` is how many ran in it, or 0 if the JVM does not tell.
    Safepoint {
        operation: String,
        operations: u32,
        begin_ns: u64,
        end_ns: u64,
    },
    /// An object got a full monitor. `class` is as `Class.getName` gives it.
    Inflate { class: String, time_ns: u64 },
    /// An object lost its full monitor.
    Deflate { class: String, time_ns: u64 },
}
