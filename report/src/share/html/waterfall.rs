//! The slowest spans, each as a row for every larger part of its time. The template writes them all,
//! and the script shows one at a time.

use std::cmp::Reverse;
use std::fmt::Write;

use evtrace_analysis::Tables;
use evtrace_analysis::explain::{Explanation, Part, SLICES};

use crate::explain::words::{Words, is_notable};
use crate::terminal::{self, Style};
use crate::units::counted;

/// The page explains this many spans.
pub const MOST_SPANS: usize = 20;
const MOST_ROWS: usize = 16;
/// A longer path keeps both of its ends.
const MOST_LINES: usize = 7;
/// The heights that a bar can have. Whatever occurs in a slice has at least the first.
const HEIGHTS: usize = 5;

/// The slowest spans of some traces.
#[derive(Default)]
pub struct Waterfalls {
    pub(super) slowest: Vec<Waterfall>,
    /// Of how many they are the slowest.
    pub(super) among: u64,
}

pub(super) struct Waterfall {
    /// What stands for it in the page's address.
    pub key: String,
    pub name: String,
    pub id: String,
    pub offset_ns: u64,
    pub duration_ns: u64,
    pub title: String,
    pub origin: String,
    pub verdict: Option<String>,
    pub rows: Vec<Row>,
}

#[derive(Default)]
pub(super) struct Row {
    /// Empty for the sum of the smaller parts.
    pub kind: &'static str,
    pub ns: u64,
    /// The method's full name, by which the script finds its colour.
    pub cause: String,
    pub title: String,
    pub lines: Vec<String>,
    /// An SVG path in a box of `SLICES` by `HEIGHTS`.
    pub bar: String,
}

impl Waterfalls {
    pub(super) const BOX: (usize, usize) = (SLICES, HEIGHTS);

    /// The waterfalls of `explanations`, which are the slowest `among` so many spans.
    pub fn new(explanations: &[Explanation], tables: &Tables, among: u64) -> Self {
        let style = Style::PLAIN;
        let words = Words { tables, style };
        let mut slowest: Vec<Waterfall> = Vec::new();
        for (rank, explanation) in (1..).zip(explanations.iter().take(MOST_SPANS)) {
            let request = &explanation.request;
            let name = terminal::name(&request.name);
            let id = (!request.id.is_empty()).then(|| terminal::name(&request.id));
            let mut key = id.clone().unwrap_or_else(|| name.clone());
            while slowest.iter().any(|earlier| earlier.key == key) {
                key = format!("{key}-{rank}");
            }
            slowest.push(Waterfall {
                key,
                name,
                id: id.unwrap_or_default(),
                offset_ns: request.offset_ns,
                duration_ns: request.duration_ns(),
                title: words.title(request),
                origin: words.origin(explanation),
                verdict: words.verdict(explanation),
                rows: rows(explanation, &words),
            });
        }
        Self { slowest, among }
    }
}

/// The largest parts in the order of time, and then the rest as one.
fn rows(Explanation { request, parts, .. }: &Explanation, words: &Words<'_>) -> Vec<Row> {
    let mut ranked: Vec<_> = parts.iter().enumerate().collect();
    ranked.sort_by_key(|(_, part)| Reverse(part.ns));
    let notable = ranked.partition_point(|(_, part)| is_notable(part, request));
    let (shown, rest) = ranked.split_at_mut(notable.min(MOST_ROWS));
    shown.sort_by_key(|&(place, _)| place);
    let rest = (!rest.is_empty()).then(|| Row {
        ns: rest.iter().map(|(_, part)| part.ns).sum(),
        title: counted(rest.len() as u64, "smaller part"),
        bar: bar(rest.iter().map(|&(_, part)| part)),
        ..Row::default()
    });
    let shown = shown.iter().map(|(_, part)| row(part, words));
    shown.chain(rest).collect()
}

fn row(part: &Part, words: &Words<'_>) -> Row {
    let mut lines = words.lines(part);
    if lines.len() > MOST_LINES {
        let middle = MOST_LINES / 2..lines.len() - MOST_LINES / 2;
        let gap = format!("… {}", counted(middle.len() as u64, "more thread"));
        lines.splice(middle, [gap]);
    }
    let method = part.cause.map(|cause| words.tables.top_method(cause));
    Row {
        kind: part.kind.as_str(),
        ns: part.ns,
        cause: method.map_or_else(String::new, |method| terminal::name(&method.to_string())),
        title: method.map_or_else(String::new, |method| terminal::name(&method.short_name())),
        lines,
        bar: bar([part].into_iter()),
    }
}

/// In each slice, the bar's height is the share that `parts` have of it.
fn bar<'a>(parts: impl Iterator<Item = &'a Part>) -> String {
    let mut shares = [0.0; SLICES];
    for (slice, share) in parts.flat_map(|part| part.spread.shares()) {
        shares[slice] += share;
    }
    let heights = shares.map(|share: f32| {
        let least = usize::from(share > 0.0);
        ((share * HEIGHTS as f32).round() as usize).clamp(least, HEIGHTS)
    });
    let (mut path, mut slice) = (format!("M0 {HEIGHTS}"), 0);
    for run in heights.chunk_by(|one, next| one == next) {
        slice += run.len();
        let _ = write!(path, "V{}H{slice}", HEIGHTS - run[0]);
    }
    path + &format!("V{HEIGHTS}z")
}
