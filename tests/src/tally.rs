//! Judges several short measurements of accuracy together.
//!
//! A second of contention rests on a few hundred samples, so one run's error scatters by a point or
//! two, and of a hundred runs some would miss by chance. The runs must therefore meet their targets
//! on average, and none may be off by twice its target. `scripts/accuracy` judges each run alone.
//!
//! A shared machine can also stop the sampler and the woken waiter for a good part of such a run,
//! which leaves no evidence. So a run is allowed the share of its worst stall, by its own log.

use std::fmt::Display;

use crate::{Accuracy, Contention, Jdk};

/// The measurements of one test.
#[derive(Default)]
pub struct Tally {
    /// Each run's error as a share of its target.
    errors: Vec<f64>,
    outliers: Vec<String>,
}

impl Tally {
    /// Adds a run, and prints it.
    pub fn add(
        &mut self,
        title: impl Display,
        contention: Contention,
        jdk: &Jdk,
        accuracy: &Accuracy,
    ) {
        let (points, stalled) = (contention.points(jdk), accuracy.stalled);
        self.errors
            .push((accuracy.worst_error() - stalled).max(0.0) / points);
        let line = format!("{title}, target {points}: {accuracy}");
        println!("{line}");
        if !accuracy.is_within(2.0 * points + stalled, contention.unknown() + stalled) {
            self.outliers.push(line);
        }
    }

    /// Panics, showing the outliers, unless the runs are on target.
    pub fn assert_on_target(&self) {
        let sum: f64 = self.errors.iter().sum();
        let runs = self.errors.len() as f64;
        assert!(
            sum <= runs && self.outliers.is_empty(),
            "the mean error is {:.2} times the target, with {} outliers\n{}",
            sum / runs,
            self.outliers.len(),
            self.outliers.join("\n")
        );
    }
}
