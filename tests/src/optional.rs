//! What some tests need and a developer's machine may lack. CI must have it all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, thread};

use crate::jdk::cache_folder;

/// Says that the current test is skipped for want of `missing`. With `CI=true` the test fails.
pub fn skip(missing: &str) {
    assert!(
        !env::var("CI").is_ok_and(|value| value == "true"),
        "this test needs {missing}, and CI skips nothing"
    );
    let test = thread::current();
    let test = test.name().unwrap_or("a test");
    // Unlike `eprintln!`, this gets past the test runner's capture.
    let _ = writeln!(io::stderr(), "skipped {test}: it needs {missing}");
}

/// The jars of these names in `/usr/share/java`, or a [`skip`].
pub fn debian_jars(names: &[&str]) -> Option<Vec<PathBuf>> {
    let jars = names
        .iter()
        .map(|name| Path::new("/usr/share/java").join(format!("{name}.jar")));
    jars.map(present).collect()
}

/// `libasyncProfiler.so` or `async-profiler.jar`, where `.ci/install` puts it, or a [`skip`].
pub fn async_profiler(file: &str) -> Option<PathBuf> {
    present(cache_folder().unwrap_or_default().join(file))
}

fn present(file: PathBuf) -> Option<PathBuf> {
    if !file.is_file() {
        skip(&file.display().to_string());
        return None;
    }
    Some(file)
}
