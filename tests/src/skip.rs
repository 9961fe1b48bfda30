//! Lets a test pass on a machine that lacks what it needs, except in CI.

use std::io::{self, Write};
use std::{env, thread};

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
