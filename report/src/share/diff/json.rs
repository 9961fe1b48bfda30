//! A diff for scripts, with every row.

use std::io::{self, Write};

use evtrace_analysis::Summary;
use evtrace_analysis::compare::{Change, Diff};
use serde::Serialize;

#[derive(Serialize)]
struct Document<'a> {
    by: Vec<&'static str>,
    filters: serde_json::Value,
    old: Run,
    new: Run,
    scale: f64,
    change_ns: i128,
    rows: Vec<Row<'a>>,
    spans: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Run {
    duration_ns: u64,
    waits: u64,
    blocked_ns: u64,
    lost_events: u64,
    complete: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    key: &'a [String],
    trend: &'static str,
    change_ns: i128,
    old_ns: u64,
    old_scaled_ns: u64,
    new_ns: u64,
    old_waits: u64,
    new_waits: u64,
}

/// Writes the totals of both runs and all rows.
pub fn write_json(diff: &Diff, out: &mut impl Write) -> io::Result<()> {
    let document = Document {
        by: diff.aspects.iter().map(|aspect| aspect.as_str()).collect(),
        filters: crate::filters::json(&diff.new.filter),
        old: run(&diff.old),
        new: run(&diff.new),
        scale: diff.scale,
        change_ns: signed(&diff.total),
        rows: diff.rows.iter().map(row).collect(),
        spans: diff.spans.iter().map(row).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn run(summary: &Summary) -> Run {
    Run {
        duration_ns: summary.duration_ns,
        waits: summary.waits,
        blocked_ns: summary.blocked_ns,
        lost_events: summary.lost_events,
        complete: summary.complete(),
    }
}

fn row(change: &Change) -> Row<'_> {
    Row {
        key: &change.key,
        trend: change.trend().as_str(),
        change_ns: signed(change),
        old_ns: change.old_ns,
        old_scaled_ns: change.scaled_ns,
        new_ns: change.new_ns,
        old_waits: change.old_waits,
        new_waits: change.new_waits,
    }
}

fn signed(change: &Change) -> i128 {
    i128::from(change.new_ns) - i128::from(change.scaled_ns)
}
