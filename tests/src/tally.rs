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

/// By how many points the hand-off may be off on average. On a busy machine a thread that has got a
/// lock is often displaced before it can log that, and the log then takes the lock for free.
const HAND_OFF_POINTS: f64 = 8.0;

/// The measurements of one test.
#[derive(Default)]
pub struct Tally {
    /// Each run's error as a share of its target.
    errors: Vec<f64>,
    /// The same for the hand-off.
    hand_off_errors: Vec<f64>,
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
        let hand_off = (accuracy.handoff.0 - accuracy.handoff.1).abs();
        self.hand_off_errors
            .push((hand_off - stalled).max(0.0) / HAND_OFF_POINTS);
        let line = format!("{title}, target {points}: {accuracy}");
        println!("{line}");
        if !accuracy.is_within(2.0 * points + stalled, contention.unknown() + stalled) {
            self.outliers.push(line);
        }
    }

    /// Panics, showing the outliers, unless the runs are on target.
    pub fn assert_on_target(&self) {
        let mean = |errors: &[f64]| errors.iter().sum::<f64>() / errors.len().max(1) as f64;
        let (sites, hand_off) = (mean(&self.errors), mean(&self.hand_off_errors));
        assert!(
            sites <= 1.0 && hand_off <= 1.0 && self.outliers.is_empty(),
            "the mean error is {sites:.2} times the target, {hand_off:.2} in hand-off, with {} outliers\n{}",
            self.outliers.len(),
            self.outliers.join("\n")
        );
    }
}
