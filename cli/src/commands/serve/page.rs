//! The HTML report of the last minutes.
//!
//! It is made on request by `evtrace html`, in a process of its own. So it costs nothing while
//! nobody looks, and all its memory goes back to the system.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use evtrace_analysis::Moment;

use super::locked;

/// Requests that come this soon after a page was made get the same one.
const FRESH: Duration = Duration::from_secs(2);

/// A trace file, and when it ends in nanoseconds since 1970.
pub struct Span {
    pub path: PathBuf,
    pub end_unix_ns: u64,
}

pub struct Page {
    window_ns: u64,
    files: Mutex<Vec<Span>>,
    /// Held while a page is made, so that only one is at a time.
    latest: Mutex<Option<(Instant, Arc<[u8]>)>>,
}

impl Page {
    pub fn new(window_ns: u64) -> Self {
        Self {
            window_ns,
            files: Mutex::default(),
            latest: Mutex::default(),
        }
    }

    pub fn set_files(&self, files: Vec<Span>) {
        *locked(&self.files) = files;
    }

    /// The report of the window that ends where the traces do; nothing if there are none.
    pub fn get(&self) -> Result<Option<Arc<[u8]>>> {
        let mut latest = locked(&self.latest);
        if latest
            .as_ref()
            .is_none_or(|(made, _)| made.elapsed() > FRESH)
        {
            *latest = self.make()?.map(|page| (Instant::now(), page.into()));
        }
        Ok(latest.as_ref().map(|(_, page)| Arc::clone(page)))
    }

    fn make(&self) -> Result<Option<Vec<u8>>> {
        // This still is our program after an upgrade has replaced its file.
        let mut html = Command::new("/proc/self/exe");
        {
            let files = locked(&self.files);
            let Some(end) = files.iter().map(|file| file.end_unix_ns).max() else {
                return Ok(None);
            };
            let from = Duration::from_secs(end.saturating_sub(self.window_ns) / 1_000_000_000);
            let is_recent = |file: &&Span| u128::from(file.end_unix_ns) >= from.as_nanos();
            html.args(["html", "-o", "-", "--from", &Moment::Wall(from).to_string()]);
            html.args(files.iter().filter(is_recent).map(|file| &file.path));
        }
        let output = html.stdin(Stdio::null()).output()?;
        ensure!(
            output.status.success(),
            "`evtrace html` ended with {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Some(output.stdout))
    }
}
