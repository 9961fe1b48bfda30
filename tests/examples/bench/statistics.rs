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
        let margin = student(samples.len() - 1) * (squares / (count - 1.0) / count).sqrt();
        Self {
            mean,
            low: mean - margin,
            high: mean + margin,
        }
    }

    /// The geometric mean of ratios, in percent.
    pub fn percent(ratios: impl IntoIterator<Item = f64>) -> Self {
        let logarithms = Self::mean(ratios.into_iter().map(f64::ln));
        let [mean, low, high] =
            [logarithms.mean, logarithms.low, logarithms.high].map(|value| 100.0 * value.exp());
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
