//! A verdict as Markdown, for a job summary or a comment on a pull request.
//!
//! All text from a trace is in code, where it can be no link, mention or tag.

use std::io::{self, Write};

use super::Verdict;
use super::cases::tally;

impl Verdict<'_> {
    /// Writes a list of the checks, with the holders to blame under each failure.
    pub fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        let cases = self.cases(&code_span);
        writeln!(out, "### evtrace check {}\n", tally(&cases))?;
        for case in &cases {
            let mark = if case.passed { "ok" } else { "**FAIL**" };
            writeln!(out, "- {mark} {}: {}", case.title, case.result)?;
            for reason in &case.reasons {
                writeln!(out, "  - {}", reason.text)?;
                if !reason.stack.is_empty() {
                    let frames = reason.stack.join("\n    ");
                    let fence = backticks_around(&frames, 3);
                    writeln!(out, "    {fence}\n    {frames}\n    {fence}")?;
                }
            }
        }
        self.notes()
            .iter()
            .try_for_each(|note| writeln!(out, "- note: {}", code_span(note)))
    }
}

fn code_span(text: &str) -> String {
    let fence = backticks_around(text, 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// At least `least` backticks, and more than `text` has in a row.
fn backticks_around(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

#[cfg(test)]
mod tests {
    use super::code_span;

    #[test]
    fn a_name_cannot_close_its_code_span() {
        assert_eq!(code_span("<b>[a](b)"), "`<b>[a](b)`");
        assert_eq!(code_span("`a`` *b*"), "``` `a`` *b* ```");
    }
}
