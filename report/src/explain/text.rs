//! Explanations for the terminal: each request's larger parts in the order of time, each with its path.

use std::io::{self, Write};

use evtrace_analysis::Analysis;
use evtrace_analysis::explain::{Explanation, Part};

use super::words::{Words, is_notable};
use crate::terminal::{self, Style};
use crate::units::{counted, duration, percent};

const MARGIN: usize = 19;

/// Writes one paragraph for each request. With `all`, no part is left out.
pub fn write_text(
    out: &mut impl Write,
    analysis: &Analysis,
    explanations: &[Explanation],
    (style, all): (Style, bool),
) -> io::Result<()> {
    let tables = &analysis.tables;
    let words = Words { tables, style };
    for (index, explanation) in explanations.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        let request = &explanation.request;
        writeln!(out, "{}", style.bold(words.title(request)))?;
        writeln!(out, "{}", style.dim(words.origin(explanation)))?;
        (words.verdict(explanation)).map_or(Ok(()), |verdict| writeln!(out, "{verdict}"))?;
        writeln!(out)?;
        let total = request.duration_ns();
        let amount = |ns| format!("{:>10} {:>5}  ", duration(ns), percent(ns, total));
        let (shown, small): (Vec<&Part>, Vec<&Part>) =
            (explanation.parts.iter()).partition(|part| all || is_notable(part, request));
        for part in shown {
            let mut margin = format!(" {}", amount(part.ns));
            for (depth, line) in words.lines(part).iter().enumerate() {
                writeln!(out, "{margin}{line}")?;
                margin = " ".repeat(MARGIN + 2 * (depth + 1));
            }
        }
        if !small.is_empty() {
            let ns = small.iter().map(|part| part.ns).sum();
            let parts = counted(small.len() as u64, "smaller part");
            writeln!(
                out,
                " {}{}",
                amount(ns),
                style.dim(format!("{parts}; --all shows them"))
            )?;
        }
    }
    (analysis.summary.caveats().iter())
        .try_for_each(|caveat| writeln!(out, "\n{}", style.warning(terminal::escape(caveat))))
}
