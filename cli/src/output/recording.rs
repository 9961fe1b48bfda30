//! What the commands say about a recording in a running JVM.

use evtrace_control::messages::Status;
use evtrace_format::EndReason;
use evtrace_report::units::duration;

use super::console::{note, warn};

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

/// Tells what has become of files, beyond what an `earlier` status said.
pub fn note_file_changes(status: &Status, earlier: Option<&Status>) {
    let is_new =
        |change: &&String| earlier.is_none_or(|earlier| !earlier.file_changes.contains(change));
    status.file_changes.iter().filter(is_new).for_each(note);
}
