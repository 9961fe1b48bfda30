//! The names of the files that belong to one `out`.
//!
//! ```text
//! trace.bin          the newest recording, unless it is rolled
//! trace.bin.1, .2    earlier ones, in the order in which they were moved aside
//! trace.000007.bin   rolled files, numbered on from run to run
//! ```

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// `trace.bin` becomes `trace.000007.bin`, so that a sorted list is in order of time.
pub fn part(base: &Path, number: u32) -> PathBuf {
    before_extension(base, &format!(".{number:06}"))
}

pub(super) fn aside(base: &Path, number: u32) -> PathBuf {
    let mut name = base.as_os_str().to_owned();
    name.push(format!(".{number}"));
    name.into()
}

/// The existing files that are named like rolled files of `base`, with their numbers, in order.
pub fn parts_of(base: &Path) -> Vec<(u32, PathBuf)> {
    numbered(base, part)
}

/// The number for a new recording's first rolled file.
pub fn next_part(base: &Path) -> u32 {
    match parts_of(base).pop() {
        None => 0,
        // A JVM that failed to start has left it, and readers would take it for a lost trace.
        Some((last, path))
            if path
                .symlink_metadata()
                .is_ok_and(|found| found.is_file() && found.len() == 0) =>
        {
            last
        }
        Some((last, _)) => last.saturating_add(1),
    }
}

pub(super) fn numbered(base: &Path, name: fn(&Path, u32) -> PathBuf) -> Vec<(u32, PathBuf)> {
    let number_of = |path: PathBuf| {
        let own = path.file_name()?.to_string_lossy().into_owned();
        let mut numbers = own
            .rsplit('.')
            .take(2)
            .filter_map(|piece| piece.parse().ok());
        Some((numbers.find(|&number| name(base, number) == path)?, path))
    };
    let entries = base.parent().and_then(|folder| folder.read_dir().ok());
    let paths = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut found: Vec<_> = paths.filter_map(number_of).collect();
    found.sort();
    found
}

/// `base` with `insert` before its extension.
pub fn before_extension(base: &Path, insert: &str) -> PathBuf {
    let mut name = base.file_stem().map(OsString::from).unwrap_or_default();
    name.push(insert);
    if let Some(extension) = base.extension() {
        name.push(".");
        name.push(extension);
    }
    base.with_file_name(name)
}
