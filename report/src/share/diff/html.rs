//! A diff as one page that works offline.

use std::io::{self, Write};

use askama::Template;
use evtrace_analysis::compare::{Change, Diff};

use super::view;
use crate::share::html::assets;
use crate::units;

const MOST_ROWS: usize = 300;

#[derive(Template)]
#[template(path = "diff.html")]
struct DiffPage<'a> {
    diff: &'a Diff,
    rows: &'a [Change],
    style: &'static str,
    script: String,
}

impl DiffPage<'_> {
    /// The width of a bar in percent, where the largest time on the page fills it.
    fn width(&self, ns: &u64) -> String {
        let largest = self
            .rows
            .iter()
            .map(|row| row.scaled_ns.max(row.new_ns))
            .max();
        format!(
            "{:.1}",
            100.0 * *ns as f64 / largest.unwrap_or(0).max(1) as f64
        )
    }
}

/// Writes a page with the rows that changed most.
pub fn write_html(diff: &Diff, out: &mut impl Write) -> io::Result<()> {
    let rows = &diff.rows[..diff.rows.len().min(MOST_ROWS)];
    DiffPage {
        diff,
        rows,
        style: assets::DIFF_STYLE,
        script: assets::diff_script(),
    }
    .write_into(out)
}
