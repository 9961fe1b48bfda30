//! How close a trace's blame comes to the truth.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Finished, Report, Truth};

/// A trace beside its scenario's own log. Only waits at the logged sites count. Figures are percent.
#[derive(Clone, Debug)]
pub struct Accuracy {
    /// Each holder's true and reported share of the waiting that was charged to a holder. A method
    /// that never held the lock is here too, with a true share of 0.
    pub shares: BTreeMap<String, (f64, f64)>,
    /// The reported waiting whose holder is unknown.
    pub unknown: f64,
    /// The true and the reported waiting that was hand-off.
    pub handoff: (f64, f64),
    /// The reported waiting and spinning, as a share of the true.
    pub seen: f64,
    /// The true waiting in the worst stall of the queue, or 0 without one.
    pub stalled: f64,
    /// The true waiting whose holder the log cannot tell.
    pub unplaced: f64,
}

impl Accuracy {
    /// Measures a traced run.
    #[track_caller]
    pub fn of(run: &Finished) -> Self {
        Self::compare(
            &run.truth(),
            &run.trace().report("waiter-method,holder-method"),
        )
    }

    /// Measures a report by `waiter-method,holder-method`.
    pub fn compare(truth: &Truth, report: &Report) -> Self {
        let mut reported: BTreeMap<&str, u64> = BTreeMap::new();
        for site in truth.by_site.keys() {
            for row in report.rows_under(&[site]) {
                *reported.entry(&row.key[1]).or_default() += row.blocked_ns;
            }
        }
        let all = reported.values().sum::<u64>() + report.spinning_ns;
        // The log cannot tell what the machine is to blame for.
        reported.remove("[cpu]");
        let blocked = reported.values().sum();
        let handoff = reported.remove("[hand-off]").unwrap_or(0);
        let unknown = reported.remove("[unknown]").unwrap_or(0);

        let mut shares: BTreeMap<String, (f64, f64)> = BTreeMap::new();
        for (site, &caused) in &truth.by_site {
            shares.entry(site.clone()).or_default().0 =
                percent(caused, truth.blocked_ns - truth.handoff_ns);
        }
        for (site, caused) in reported {
            shares.entry(site.to_owned()).or_default().1 =
                percent(caused, blocked - handoff - unknown);
        }
        Self {
            shares,
            unknown: percent(unknown, blocked),
            handoff: (
                percent(truth.handoff_ns, truth.blocked_ns),
                percent(handoff, blocked),
            ),
            seen: percent(all, truth.blocked_ns),
            stalled: percent(truth.worst_stall_ns, truth.blocked_ns),
            unplaced: percent(truth.unplaced_ns, truth.blocked_ns),
        }
    }

    /// The largest error in any holder's share, in points.
    pub fn worst_error(&self) -> f64 {
        let errors = self
            .shares
            .values()
            .map(|(truth, reported)| (truth - reported).abs());
        errors.fold(0.0, f64::max)
    }

    /// Whether no share is more than `points` off, hand-off is within 5 points, the total within 15%,
    /// and at most 5% is unknown.
    pub fn is_on_target(&self, points: f64) -> bool {
        self.is_within(points, 5.0)
            && (self.handoff.0 - self.handoff.1).abs() <= 5.0
            && self.has_total()
    }

    /// Whether the waiting, with the estimate of spinning, is within 15% of the truth.
    pub fn has_total(&self) -> bool {
        (self.seen - 100.0).abs() <= 15.0
    }

    /// Whether no share is more than `points` off, with at most `unknown` percent unknown.
    pub fn is_within(&self, points: f64, unknown: f64) -> bool {
        self.seen > 0.0 && self.worst_error() <= points && self.unknown <= unknown
    }
}

impl fmt::Display for Accuracy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            unknown,
            handoff,
            seen,
            ..
        } = self;
        write!(
            out,
            "{:.1} points off, {unknown:.1}% unknown, ",
            self.worst_error()
        )?;
        write!(
            out,
            "{:.1}% hand-off (truly {:.1}%), {seen:.1}% seen",
            handoff.1, handoff.0
        )?;
        if self.stalled > 0.0 {
            write!(out, ", {:.1}% in one stall", self.stalled)?;
        }
        for (site, (truth, reported)) in &self.shares {
            write!(out, "\n  {reported:5.1}% (truly {truth:5.1}%) {site}")?;
        }
        Ok(())
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
