//! A verdict as JUnit XML, with a test case for each check.

use std::io::{self, Write};

use askama::Template;

use super::Verdict;
use super::cases::{Case, failures};

#[derive(Template)]
#[template(path = "junit.xml")]
struct Suite<'a> {
    cases: &'a [Case],
    failures: usize,
    notes: Vec<String>,
}

impl Verdict<'_> {
    /// Writes one test suite.
    pub fn write_junit(&self, out: &mut impl Write) -> io::Result<()> {
        let cases = self.cases(&str::to_owned);
        let suite = Suite {
            cases: &cases,
            failures: failures(&cases),
            notes: self.notes(),
        };
        let xml = suite.render().map_err(io::Error::other)?;
        // Control characters are escapes by now. These two are all else that XML cannot hold.
        writeln!(out, "{}", xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    }
}
