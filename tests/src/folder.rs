//! Where a JVM of a test works.

use std::{env, thread};

use tempfile::TempDir;

/// A JVM's working folder. It is deleted after use, unless the test fails or `EVTRACE_KEEP` is set.
#[derive(Debug)]
pub(crate) struct Folder(pub TempDir);

impl Drop for Folder {
    fn drop(&mut self) {
        if thread::panicking() || env::var_os("EVTRACE_KEEP").is_some() {
            self.0.disable_cleanup(true);
            eprintln!("kept {}", self.0.path().display());
        }
    }
}
