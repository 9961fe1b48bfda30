//! A diff as one page that works offline.

use std::io::{self, Write};

use askama::Template;
use evtrace_analysis::Aspect;
use evtrace_analysis::compare::{Change, Diff};

use super::view;
use crate::share::html::assets;
use crate::units;

const MOST_ROWS: usize = 300;
const MOST_SPANS: usize = 20;

#[derive(Template)]
#[template(path = "diff.html")]
struct DiffPage<'a> {
    diff: &'a Diff,
    tables: Vec<Table<'a>>,
    style: &'static str,
    script: String,
}

struct Table<'a> {
    /// What its keys are.
    title: String,
    aspects: &'a [Aspect],
    rows: Vec<&'a Change>,
    /// How many rows it would have without a limit.
    total: usize,
}

impl Table<'_> {
    /// The width of a bar in percent, where the largest time in the table fills it.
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

/// Writes a page with the tests or requests that grew, and the rows that changed most.
pub fn write_html(diff: &Diff, out: &mut impl Write) -> io::Result<()> {
    let spans = Table {
        title: "Grew in this test or request".to_owned(),
        aspects: &[Aspect::Span],
        rows: view::grown_spans(diff).take(MOST_SPANS).collect(),
        total: view::grown_spans(diff).count(),
    };
    let aspects: Vec<_> = diff.aspects.iter().map(|aspect| aspect.as_str()).collect();
    let changes = Table {
        title: aspects.join(", "),
        aspects: &diff.aspects,
        rows: diff.rows.iter().take(MOST_ROWS).collect(),
        total: diff.rows.len(),
    };
    let tables = [spans, changes].into_iter();
    DiffPage {
        diff,
        tables: tables.filter(|table| table.total > 0).collect(),
        style: assets::DIFF_STYLE,
        script: assets::diff_script(),
    }
    .write_into(out)
}
