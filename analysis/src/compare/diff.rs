//! What grew and what shrank between two runs.
//!
//! Rows match by their keys, which hold neither lines nor the names that the JVM makes up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::scale::{Scale, scaled};
use crate::{Analysis, Aspect, Grouping, Row, Summary, Tables};

/// A change by no more than one part in this many is steady.
const STEADY_WITHIN: u64 = 10;

/// Two runs, row by row.
#[derive(Clone, Debug)]
pub struct Diff {
    /// What the keys stand for.
    pub aspects: Vec<Aspect>,
    /// The totals of the old run.
    pub old: Summary,
    /// The totals of the new run.
    pub new: Summary,
    /// How the old run's times were scaled.
    pub scaled_by: Scale,
    /// The factor for that.
    pub scale: f64,
    /// All blocked time. It has no key.
    pub total: Change,
    /// Every row of either run, the largest change first.
    pub rows: Vec<Change>,
    /// The same by test, or other outermost span.
    pub spans: Vec<Change>,
}

/// The blocked time of one key in both runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// One key for each aspect.
    pub key: Vec<String>,
    /// In the old run.
    pub old_ns: u64,
    /// The same, scaled.
    pub scaled_ns: u64,
    /// In the new run.
    pub new_ns: u64,
    /// The waits of the old run that it has a part in.
    pub old_waits: u64,
    /// The same of the new run.
    pub new_waits: u64,
}

/// Which way a row went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Trend {
    New,
    Grew,
    Steady,
    Shrank,
    Gone,
}

impl Trend {
    /// Its name in every form of a diff.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Grew => "grew",
            Self::Steady => "steady",
            Self::Shrank => "shrank",
            Self::Gone => "gone",
        }
    }
}

impl Change {
    /// The size of the change, in either direction.
    pub fn size_ns(&self) -> u64 {
        self.new_ns.abs_diff(self.scaled_ns)
    }

    /// Which way it went.
    pub fn trend(&self) -> Trend {
        match (self.old_ns, self.new_ns) {
            (0, 1..) => Trend::New,
            (1.., 0) => Trend::Gone,
            _ if self.size_ns() <= self.scaled_ns / STEADY_WITHIN => Trend::Steady,
            _ if self.new_ns > self.scaled_ns => Trend::Grew,
            _ => Trend::Shrank,
        }
    }
}

impl Diff {
    /// Compares two runs that were grouped by the same aspects.
    pub fn between(old: (Analysis, Grouping), new: (Analysis, Grouping), scaled_by: Scale) -> Self {
        let ((old, old_rows), (new, new_rows)) = (old, new);
        let aspects = new_rows.aspects().to_vec();
        let scale = scaled_by.factor(&old.summary, &new.summary);

        let mut changes = BTreeMap::<Vec<String>, Change>::new();
        for row in old_rows.rows(&old.tables) {
            let change = changes
                .entry(lasting_key(&row, &aspects, &old.tables))
                .or_default();
            change.old_ns += row.blocked_ns;
            change.old_waits += row.waits;
        }
        for row in new_rows.rows(&new.tables) {
            let change = changes
                .entry(lasting_key(&row, &aspects, &new.tables))
                .or_default();
            change.new_ns += row.blocked_ns;
            change.new_waits += row.waits;
        }
        let rows = largest_first(changes, scale);

        let mut changes = BTreeMap::<Vec<String>, Change>::new();
        let key = |span, tables: &Tables| {
            Vec::from_iter(tables.outermost_span(Some(span)).map(str::to_owned))
        };
        for (&span, &(ns, waits)) in &old_rows.spans {
            let change = changes.entry(key(span, &old.tables)).or_default();
            (change.old_ns, change.old_waits) = (change.old_ns + ns, change.old_waits + waits);
        }
        for (&span, &(ns, waits)) in &new_rows.spans {
            let change = changes.entry(key(span, &new.tables)).or_default();
            (change.new_ns, change.new_waits) = (change.new_ns + ns, change.new_waits + waits);
        }
        let spans = largest_first(changes, scale);

        let (old, new) = (old.summary, new.summary);
        let total = Change {
            key: Vec::new(),
            old_ns: old.blocked_ns,
            scaled_ns: scaled(old.blocked_ns, scale),
            new_ns: new.blocked_ns,
            old_waits: old.waits,
            new_waits: new.waits,
        };
        Self {
            aspects,
            old,
            new,
            scaled_by,
            scale,
            total,
            rows,
            spans,
        }
    }
}

fn largest_first(changes: BTreeMap<Vec<String>, Change>, scale: f64) -> Vec<Change> {
    let mut rows: Vec<Change> = changes
        .into_iter()
        .map(|(key, change)| Change {
            key,
            scaled_ns: scaled(change.old_ns, scale),
            ..change
        })
        .collect();
    rows.sort_by_key(|change| Reverse(change.size_ns()));
    rows
}

/// A row's key without the numbers of its lock and lambdas, which mean nothing in another run.
fn lasting_key(row: &Row, aspects: &[Aspect], tables: &Tables) -> Vec<String> {
    let lasting = |(aspect, key): (&Aspect, &String)| match aspect {
        Aspect::Lock => without_lambda_numbers(&tables.lock_name(row.waiter.lock)),
        Aspect::HolderThread
        | Aspect::WaiterThread
        | Aspect::Span
        | Aspect::HolderSpan
        | Aspect::Label(_) => key.clone(),
        _ => without_lambda_numbers(key),
    };
    aspects.iter().zip(&row.key).map(lasting).collect()
}

/// `Cart.lambda$add` for `Cart.lambda$add$3`, in each frame of a key. The compiler renumbers the
/// lambdas of a class when one is added.
pub(super) fn without_lambda_numbers(key: &str) -> String {
    let frames = key.split(';').map(|frame| match frame.rsplit_once('$') {
        Some((stem, number)) if stem.contains(".lambda$") && number.parse::<u32>().is_ok() => stem,
        _ => frame,
    });
    frames.collect::<Vec<_>>().join(";")
}
