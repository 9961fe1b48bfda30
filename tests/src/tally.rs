//! Judges several short measurements of accuracy together.
//!
//! A second of contention rests on a few hundred samples, so one run's error scatters by a point or
//! two, and of a hundred runs some would miss by chance. The runs must therefore meet their targets
//! on average, and none may be off by twice its target. `scripts/accuracy` judges each run alone.

use std::fmt::Display;

use crate::{Accuracy, Contention, Jdk};

/// The measurements of one test.
#[derive(Default)]
pub struct Tally {
    /// Each run's error as a share of its target.
    errors: Vec<f64>,
    lines: Vec<String>,
    has_outlier: bool,
}

impl Tally {
    /// Adds a run.
    pub fn add(
        &mut self,
        title: impl Display,
        contention: Contention,
        jdk: &Jdk,
        accuracy: &Accuracy,
    ) {
        let points = contention.points(jdk);
        self.errors.push(accuracy.worst_error() / points);
        self.has_outlier |= !accuracy.is_within(2.0 * points, contention.unknown());
        let line = format!("{title}, target {points}: {accuracy}");
        println!("{line}");
        self.lines.push(line);
    }

    /// Panics, showing every run, unless they are on target.
    pub fn assert_on_target(&self) {
        let is_on_target = self.errors.iter().sum::<f64>() <= self.errors.len() as f64;
        assert!(
            is_on_target && !self.has_outlier,
            "off target:\n{}",
            self.lines.join("\n")
        );
    }
}
