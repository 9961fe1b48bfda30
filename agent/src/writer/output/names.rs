//! The names of a recording's files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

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

/// `trace.bin` becomes `trace.000007.bin`, so that a sorted list is in order of time.
pub(super) fn part(base: &Path, number: u32) -> PathBuf {
    before_extension(base, &format!(".{number:06}"))
}

/// The existing files that are named like rolled files of `base`.
pub(super) fn parts_of(base: &Path) -> Vec<PathBuf> {
    let is_part = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut numbers = name
            .rsplit('.')
            .take(2)
            .filter_map(|piece| piece.parse().ok());
        numbers.any(|number| part(base, number) == *path)
    };
    let entries = base.parent().and_then(|folder| folder.read_dir().ok());
    let paths = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths.filter(is_part).collect()
}

fn before_extension(base: &Path, insert: &str) -> PathBuf {
    let mut name = base.file_stem().map(OsString::from).unwrap_or_default();
    name.push(insert);
    if let Some(extension) = base.extension() {
        name.push(".");
        name.push(extension);
    }
    base.with_file_name(name)
}
