//! A report as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use evtrace_analysis::{Analysis, Aspect, Blame, Grouping, Stack, Worst};

use super::worst::when;

/// Writes one column for each aspect, then the numbers, and one line for each row.
pub fn write_csv(out: &mut dyn Write, analysis: &Analysis, grouping: &Grouping) -> io::Result<()> {
    let mut table = Table::new(out, analysis);
    let aspects = grouping.aspects().iter().map(|aspect| aspect.as_str());
    table.line(aspects.chain([
        "blocked_ns",
        "waits",
        "max_ns",
        "gc_ns",
        "safepoint_ns",
        "inferred",
        "doing",
    ]))?;
    for row in grouping.ranked(&analysis.tables) {
        let numbers = [
            row.blocked_ns,
            row.waits,
            row.max_ns,
            row.gc_ns,
            row.safepoint_ns,
        ]
        .map(|number| number.to_string());
        let inferred = row.is_inferred().to_string();
        table.line(
            row.key
                .iter()
                .chain(&numbers)
                .chain([&inferred, &doing(row.doing, analysis)])
                .map(String::as_str),
        )?;
    }
    Ok(())
}

/// Writes one line for each long wait, with the holder of its largest share.
pub fn write_worst_csv(out: &mut dyn Write, analysis: &Analysis, worst: &Worst) -> io::Result<()> {
    const ASPECTS: [Aspect; 5] = [
        Aspect::Lock,
        Aspect::WaiterThread,
        Aspect::WaiterMethod,
        Aspect::HolderThread,
        Aspect::HolderMethod,
    ];
    let mut table = Table::new(out, analysis);
    table.line(
        ["blocked_ns", "offset_ns", "time", "outcome"]
            .into_iter()
            .chain(ASPECTS.map(Aspect::as_str))
            .chain(["doing"]),
    )?;
    for wait in worst.waits() {
        let (offset, wall) = when(wait, analysis);
        let blame = wait
            .shares
            .first()
            .map_or(Blame::Unknown, |&(blame, _)| blame);
        let facts = [
            wait.blocked_ns.to_string(),
            offset.to_string(),
            wall,
            wait.outcome.as_str().to_owned(),
        ];
        let keys = ASPECTS.map(|aspect| aspect.key(&wait.waiter, &blame, &analysis.tables));
        let doing = doing(blame.holder().and_then(|holder| holder.doing), analysis);
        table.line(
            facts
                .iter()
                .chain(&keys)
                .chain([&doing])
                .map(String::as_str),
        )?;
    }
    Ok(())
}

fn doing(stack: Option<Stack>, analysis: &Analysis) -> String {
    stack
        .map(|stack| analysis.tables.stack_key(stack))
        .unwrap_or_default()
}

/// A filtered table has one more column, which states the filters.
struct Table<'a> {
    out: &'a mut dyn Write,
    filters: Option<String>,
    has_heading: bool,
}

impl<'a> Table<'a> {
    fn new(out: &'a mut dyn Write, analysis: &Analysis) -> Self {
        let filters = crate::filters::flags(&analysis.summary.filter);
        Self {
            out,
            filters,
            has_heading: false,
        }
    }

    fn line<'b>(&mut self, cells: impl Iterator<Item = &'b str>) -> io::Result<()> {
        let is_row = std::mem::replace(&mut self.has_heading, true);
        let last = self
            .filters
            .as_deref()
            .map(|flags| if is_row { flags } else { "filters" });
        let mut cells: Vec<&str> = cells.collect();
        cells.extend(last);
        write_line(self.out, cells.into_iter())
    }
}

/// Goes through a buffer because the crate's errors would hide a closed pipe from our caller.
fn write_line<'a>(out: &mut dyn Write, cells: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let mut line = csv::WriterBuilder::new()
        .buffer_capacity(256)
        .from_writer(Vec::new());
    for cell in cells {
        line.write_field(defuse(cell).as_bytes())?;
    }
    line.write_record(None::<&[u8]>)?;
    out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
}

/// Keeps a spreadsheet from running a name as a formula, and a terminal from obeying it.
fn defuse(cell: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\n']);
    if !is_formula && !cell.contains(is_unsafe) {
        return Cow::Borrowed(cell);
    }
    let mut safe = String::from(if is_formula { "'" } else { "" });
    for c in cell.chars() {
        if is_unsafe(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}
