//! A diff for the terminal: the largest changes, with growth first.

use std::io::{self, Write};

use evtrace_analysis::Aspect;
use evtrace_analysis::compare::{Change, Diff};

use super::view;
use crate::terminal::Style;
use crate::units::{counted, duration};

const ROWS_EACH_WAY: usize = 10;
const CALLERS: usize = 2;

/// Writes the changes that matter.
pub fn write_text(diff: &Diff, style: Style, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", style.bold(view::headline(&diff.total)))?;
    writeln!(out, "{}", style.dim(view::scaling(diff)))?;
    view::filters(diff).map_or(Ok(()), |line| writeln!(out, "{line}"))?;

    let (grew, shrank): (Vec<_>, Vec<_>) =
        view::notable(diff).partition(|row| row.new_ns > row.scaled_ns);
    let mut shown = 0;
    for (title, rows) in [("Grew", grew), ("Shrank", shrank)] {
        if !rows.is_empty() {
            let aspects: Vec<_> = diff.aspects.iter().map(|aspect| aspect.as_str()).collect();
            let heading = format!(
                "{title:<16} {:>9} {:>9}  {}",
                "old",
                "new",
                aspects.join(", ")
            );
            writeln!(out, "\n{}", style.bold(heading))?;
        }
        for row in rows.into_iter().take(ROWS_EACH_WAY) {
            write_row(row, &diff.aspects, style, out)?;
            shown += 1;
        }
    }
    for (index, row) in view::grown_spans(diff).take(ROWS_EACH_WAY).enumerate() {
        if index == 0 {
            let heading = format!(
                "{:<16} {:>9} {:>9}  test or request",
                "Grew in", "old", "new"
            );
            writeln!(out, "\n{}", style.bold(heading))?;
        }
        write_row(row, &[Aspect::Span], style, out)?;
    }
    if shown < diff.rows.len() {
        let rest = counted((diff.rows.len() - shown) as u64, "row");
        writeln!(
            out,
            "\n{}",
            style.dim(format!("{rest} changed less; --format json lists all."))
        )?;
    }
    view::caveats(diff)
        .into_iter()
        .try_for_each(|caveat| writeln!(out, "{}", style.warning(caveat)))
}

fn write_row(
    row: &Change,
    aspects: &[Aspect],
    style: Style,
    out: &mut impl Write,
) -> io::Result<()> {
    let change = format!("{:>9} {:>6}", view::absolute(row), view::relative(row));
    let change = if row.new_ns > row.scaled_ns {
        style.bad(change)
    } else {
        style.good(change)
    };
    let mut margin = format!(
        "{change} {:>9} {:>9}",
        duration(row.scaled_ns),
        duration(row.new_ns)
    );
    let blank = " ".repeat(36);
    for part in view::key_parts(row, aspects) {
        writeln!(out, "{margin}  {}", style.code(part.name))?;
        margin.clone_from(&blank);
        for caller in part.callers.iter().take(CALLERS) {
            writeln!(out, "{margin}    {}", style.dim(format!("from {caller}")))?;
        }
    }
    Ok(())
}
