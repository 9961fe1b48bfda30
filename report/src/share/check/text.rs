//! A verdict for the terminal and for build logs.

use std::io::{self, Write};

use super::Verdict;
use super::cases::{failures, tally};
use crate::terminal::Style;

impl Verdict<'_> {
    /// Writes a line for each check, and the holders to blame under each failure.
    pub fn write_text(&self, style: Style, out: &mut impl Write) -> io::Result<()> {
        let cases = self.cases(&|name| style.code(name));
        for case in &cases {
            let mark = if case.passed {
                style.good("ok  ")
            } else {
                style.bad("FAIL")
            };
            writeln!(out, "{mark}  {}: {}", case.title, case.result)?;
            for line in case.reason_lines() {
                writeln!(out, "        {line}")?;
            }
        }
        for note in self.notes() {
            writeln!(out, "{}  {note}", style.warning("note"))?;
        }
        let tally = format!("evtrace check {}", tally(&cases));
        writeln!(
            out,
            "\n{}",
            if failures(&cases) == 0 {
                style.good(tally)
            } else {
                style.bad(tally)
            }
        )
    }
}
