//! Means with confidence intervals, from independent rounds.

/// A mean and its 95% confidence interval.
#[derive(Clone, Copy)]
pub struct Estimate {
    mean: f64,
    low: f64,
    high: f64,
}

impl Estimate {
    /// The arithmetic mean of two or more samples, with Student's interval.
    pub fn mean(samples: impl IntoIterator<Item = f64>) -> Self {
        let samples: Vec<f64> = samples.into_iter().collect();
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let variance = squares / (count - 1.0) / count;
        Self::around(mean, student(samples.len() - 1) * variance.sqrt())
    }

    fn around(mean: f64, margin: f64) -> Self {
        Self {
            mean,
            low: mean - margin,
            high: mean + margin,
        }
    }

    /// How much treatment `chosen` differs from the first. `periods` has each treatment's value, and
    /// `seat` says which subject had it then. Each treatment has been on each subject equally often,
    /// so what periods and subjects add cancels, and only the rest counts as noise.
    pub fn in_latin_squares(
        periods: &[Vec<f64>],
        chosen: usize,
        seat: fn(usize, usize, usize) -> usize,
    ) -> Self {
        let (rows, count) = (periods.len(), periods[0].len());
        let (mut treatments, mut subjects) = (vec![0.0; count], vec![0.0; count]);
        let mut cells = Vec::new();
        for (period, values) in periods.iter().enumerate() {
            let usual = values.iter().sum::<f64>() / count as f64;
            for (treatment, value) in values.iter().enumerate() {
                let (subject, excess) = (seat(treatment, period, count), value - usual);
                treatments[treatment] += excess / rows as f64;
                subjects[subject] += excess / rows as f64;
                cells.push((treatment, subject, excess));
            }
        }
        let residual = |(treatment, subject, excess): (usize, usize, f64)| {
            excess - treatments[treatment] - subjects[subject]
        };
        let squares: f64 = cells.into_iter().map(|cell| residual(cell).powi(2)).sum();
        let freedom = (rows - 2) * (count - 1);
        let variance = 2.0 * squares / (freedom * rows) as f64;
        Self::around(
            treatments[chosen] - treatments[0],
            student(freedom) * variance.sqrt(),
        )
    }

    /// The mean of independent estimates.
    pub fn average(estimates: impl ExactSizeIterator<Item = Self>) -> Self {
        let count = estimates.len() as f64;
        let (sum, squares) = estimates.fold((0.0, 0.0), |(sum, squares), each| {
            (sum + each.mean, squares + (each.high - each.mean).powi(2))
        });
        Self::around(sum / count, squares.sqrt() / count)
    }

    /// The ratio whose logarithm this is, in percent.
    pub fn percent(self) -> Self {
        let [mean, low, high] = [self.mean, self.low, self.high].map(|value| 100.0 * value.exp());
        Self { mean, low, high }
    }

    /// As a table's cell.
    pub fn cell(&self, decimals: usize) -> String {
        let Self { mean, low, high } = self;
        format!("{mean:.decimals$} [{low:.decimals$}, {high:.decimals$}]")
    }

    /// As a table's cell, marked if the noise that the control shows could explain it.
    pub fn cell_beside(&self, control: Option<&Self>, decimals: usize) -> String {
        let overlaps =
            control.is_some_and(|control| self.low <= control.high && control.low <= self.high);
        format!(
            "{}{}",
            if overlaps { "≈ " } else { "" },
            self.cell(decimals)
        )
    }
}

/// The 97.5th percentile of Student's t.
fn student(freedom: usize) -> f64 {
    const FIRST: [f64; 10] = [
        12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228,
    ];
    // Beyond the table the first terms of Fisher's expansion are right to three digits.
    let series = 1.960 + 2.372 / freedom as f64 + 2.823 / (freedom * freedom) as f64;
    FIRST.get(freedom - 1).copied().unwrap_or(series)
}
