//! What the commands say about a recording in a running JVM.

use evtrace_control::messages::Status;
use evtrace_format::EndReason;
use evtrace_report::units::duration;

use super::console::warn;

/// A sentence without its full stop.
pub fn describe_end(status: &Status) -> String {
    let how = match status.ended {
        Some(EndReason::Duration) => "The recording reached its duration",
        Some(EndReason::MaxSize) => "The recording reached its maxsize",
        Some(EndReason::Fault) => "The recording ended in a fault",
        _ => "The recording was stopped",
    };
    format!("{how} after {}", duration(status.elapsed_ns))
}

pub fn warn_of_notices(status: &Status) {
    status.notices.iter().for_each(warn);
}
