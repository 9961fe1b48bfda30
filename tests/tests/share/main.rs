//! `html`, `export`, `diff` and `check`, mostly on synthetic traces whose numbers are known.
//!
//! scripts/check-web goes further with the same outputs, in a browser and in other tools.

mod check;
mod completeness;
mod diff;
mod export;
mod filters;
mod html;
mod output;
mod real;
mod spans;

use std::path::PathBuf;

use evtrace_tests::Trace;
use evtrace_tests::synthetic::Shop;
use tempfile::TempDir;

/// A folder for one test's files.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The path of a file, as an argument.
    fn arg(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().to_owned()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn shop(&self) -> Trace {
        Shop::USUAL.write(&self.path("shop.bin"))
    }
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str]) {
    for part in wanted {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Nothing in `text` can move a terminal's cursor or turn its direction.
#[track_caller]
fn assert_harmless(text: &str) {
    let harmful = text
        .chars()
        .find(|&c| (c.is_control() && c != '\n') || c == '\u{202e}' || c == '\u{2028}');
    assert_eq!(harmful, None);
}
