//! How an old run's times are made comparable with a new run's.

use crate::Summary;

/// What the old run's times are multiplied by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// Nothing: both runs did the same work. Contention makes that work take longer, so scaling by
    /// duration would excuse the very regression that is looked for.
    #[default]
    None,
    /// The ratio of the durations: both runs had the same load, for as long as each was traced.
    Time,
}

impl Scale {
    /// It is 1 where a run gives nothing to go by.
    pub(super) fn factor(self, old: &Summary, new: &Summary) -> f64 {
        match (self, old.duration_ns, new.duration_ns) {
            (Self::Time, old @ 1.., new @ 1..) => new as f64 / old as f64,
            _ => 1.0,
        }
    }
}

pub(super) fn scaled(ns: u64, factor: f64) -> u64 {
    (ns as f64 * factor).round() as u64
}
