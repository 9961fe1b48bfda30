//! The name that a recording gives its trace.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evtrace_control::files::before_extension;

/// Fills in `%p`, `%t` and `%%`. Any other `%` stands for itself.
pub(super) fn expand(pattern: &str, pid: u32, now: SystemTime) -> String {
    let time = humantime::format_rfc3339_seconds(now.max(SystemTime::UNIX_EPOCH));
    let time = time.to_string().replace(['-', ':'], "");
    let pieces = pattern.split("%%");
    let pieces = pieces.map(|piece| piece.replace("%p", &pid.to_string()).replace("%t", &time));
    pieces.collect::<Vec<_>>().join("%")
}

/// `trace.bin` becomes `trace-PID.bin`, and then `trace-PID-2.bin`.
pub(super) fn with_pid(base: &Path, pid: u32, attempt: u32) -> PathBuf {
    match attempt {
        1 => before_extension(base, &format!("-{pid}")),
        _ => before_extension(base, &format!("-{pid}-{attempt}")),
    }
}
