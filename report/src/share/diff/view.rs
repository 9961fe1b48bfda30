//! The words of a diff, which its text and HTML forms share. Names are fit for one line.

use evtrace_analysis::compare::{Change, Diff, Scale, Trend};
use evtrace_analysis::{Aspect, Summary};

use crate::terminal;
use crate::units::{counted, duration};

/// A change below one part in this many of all blocked time is not worth a line.
const NOTABLE_FROM: u64 = 100;

/// The rows worth reading, the largest change first.
pub fn notable(diff: &Diff) -> impl Iterator<Item = &Change> {
    notable_among(&diff.rows, diff)
}

/// The tests or outermost spans in which waiting grew, the most first.
pub fn grown_spans(diff: &Diff) -> impl Iterator<Item = &Change> {
    notable_among(&diff.spans, diff).filter(|row| row.new_ns > row.scaled_ns)
}

fn notable_among<'a>(
    rows: &'a [Change],
    diff: &Diff,
) -> impl Iterator<Item = &'a Change> + use<'a> {
    let least = diff.total.scaled_ns.max(diff.total.new_ns) / NOTABLE_FROM;
    rows.iter()
        .filter(move |row| row.trend() != Trend::Steady && row.size_ns() >= least)
}

pub fn headline(total: &Change) -> String {
    let (old, new) = (duration(total.scaled_ns), duration(total.new_ns));
    match total.trend() {
        Trend::Steady if total.new_ns == 0 => "Neither run has any blocked time.".to_owned(),
        Trend::Steady => format!(
            "Blocked time is about the same: {old} before, {new} now ({}).",
            relative(total)
        ),
        Trend::New => format!("Blocked time grew from nothing to {new}."),
        Trend::Gone => format!("Blocked time shrank from {old} to nothing."),
        trend => format!(
            "Blocked time {} from {old} to {new} ({}).",
            trend.as_str(),
            relative(total)
        ),
    }
}

pub fn scaling(diff: &Diff) -> String {
    let run = |summary: &Summary| {
        format!(
            "{} in {}",
            counted(summary.waits, "wait"),
            duration(summary.duration_ns)
        )
    };
    let scaling = match diff.scaled_by {
        Scale::None => String::new(),
        Scale::Time => format!(
            " Old times are scaled by {:.2} to the new duration.",
            diff.scale
        ),
    };
    format!("Old: {}. New: {}.{scaling}", run(&diff.old), run(&diff.new))
}

pub fn filters(diff: &Diff) -> Option<String> {
    crate::filters::line(&diff.new.filter)
}

pub fn is_scaled(diff: &Diff) -> bool {
    diff.scaled_by != Scale::None
}

/// Deadlocks, and the reasons to trust either run less.
pub fn caveats(diff: &Diff) -> Vec<String> {
    let of_run = |(run, summary): (&'static str, &Summary)| {
        let deadlocks = summary.deadlocks.len() as u64;
        let deadlocks =
            (deadlocks > 0).then(|| format!("It ends with {}.", counted(deadlocks, "deadlock")));
        let sentences = deadlocks.into_iter().chain(summary.caveats());
        sentences.map(move |sentence| format!("{run} run: {}", terminal::escape(&sentence)))
    };
    [("Old", &diff.old), ("New", &diff.new)]
        .into_iter()
        .flat_map(of_run)
        .collect()
}

/// `+12.0 ms`.
pub fn absolute(change: &Change) -> String {
    format!("{}{}", sign(change), duration(change.size_ns()))
}

/// `+35%`, `new` or `gone`.
pub fn relative(change: &Change) -> String {
    match change.trend() {
        trend @ (Trend::New | Trend::Gone) => trend.as_str().to_owned(),
        _ => format!(
            "{}{:.0}%",
            sign(change),
            100.0 * change.size_ns() as f64 / change.scaled_ns.max(1) as f64
        ),
    }
}

fn sign(change: &Change) -> char {
    if change.new_ns < change.scaled_ns {
        '-'
    } else {
        '+'
    }
}

/// One aspect of a row's key.
pub struct KeyPart {
    pub name: String,
    /// For a stack, the frames under `name`, the nearest first.
    pub callers: Vec<String>,
}

pub fn key_parts(change: &Change, aspects: &[Aspect]) -> Vec<KeyPart> {
    let part = |(aspect, key): (&Aspect, &String)| match aspect {
        Aspect::HolderStack | Aspect::WaiterStack => {
            let mut frames = key.rsplit(';').map(terminal::name);
            KeyPart {
                name: frames.next().unwrap_or_default(),
                callers: frames.collect(),
            }
        }
        _ => KeyPart {
            name: terminal::name(key),
            callers: Vec::new(),
        },
    };
    aspects.iter().zip(&change.key).map(part).collect()
}
