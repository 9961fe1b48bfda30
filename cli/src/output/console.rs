//! Messages and progress on stderr, and small results on stdout.

use std::fmt::Display;
use std::io::{self, Write};

use evtrace_report::terminal::{self, Style};
use indicatif::{ProgressBar, ProgressStyle};

/// A read shorter than this shows no progress bar.
const QUIET_BYTES: u64 = 2 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[cfg(target_os = "linux")]
pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    Ok(writeln!(io::stdout(), "{json}")?)
}

/// Writes a line to stderr. A closed one must not cost a result, or keep us from stopping a recording.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes a sentence that may hold a file's name to stderr.
#[cfg(target_os = "linux")]
pub fn note(text: impl Display) {
    say(&terminal::escape(&text.to_string()));
}

/// Writes a warning to stderr.
pub fn warn(text: impl Display) {
    let label = Style::of(&io::stderr()).warning("warning:");
    say(&format!("{label} {}", terminal::escape(&text.to_string())));
}

/// A bar for reading `total` bytes. It draws nothing unless stderr is a terminal.
pub fn progress_bar(total: Option<u64>) -> anyhow::Result<ProgressBar> {
    let (bar, template) = match total {
        Some(..QUIET_BYTES) => return Ok(ProgressBar::hidden()),
        Some(total) => (
            ProgressBar::new(total),
            "Reading {bar:30} {bytes} of {total_bytes}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "Reading {bytes}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

/// Whether the reader of our output went away, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
