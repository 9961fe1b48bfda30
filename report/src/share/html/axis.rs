//! The time axis: equal slices, which grow as needed to keep their number bounded.
//!
//! Times count from the start of their recording, and slice `n` begins at `n` times the length.

use std::ops::RangeInclusive;

pub const MOST_SLICES: u64 = 400;
/// Doubling this gives whole milliseconds.
const SHORTEST_SLICE_NS: u64 = 125_000;

pub struct Axis {
    slice_ns: u64,
    /// The least and the greatest time seen.
    covered: Option<(u64, u64)>,
}

impl Default for Axis {
    fn default() -> Self {
        Self {
            slice_ns: SHORTEST_SLICE_NS,
            covered: None,
        }
    }
}

impl Axis {
    pub fn slice_ns(&self) -> u64 {
        self.slice_ns
    }

    /// Makes room for a span of time. Returns how often neighbouring slices have to be merged.
    pub fn cover(&mut self, start: u64, end: u64) -> u32 {
        let (first, last) = self.covered.unwrap_or((start, end));
        let (first, last) = (first.min(start), last.max(end));
        if self.covered.replace((first, last)) == Some((first, last)) {
            return 0;
        }
        let mut doublings = 0;
        while last / self.slice_ns - first / self.slice_ns >= MOST_SLICES
            || last / self.slice_ns > u32::MAX.into()
        {
            self.slice_ns *= 2;
            doublings += 1;
        }
        doublings
    }

    /// The slice of a time that is covered.
    pub fn slice_at(&self, time: u64) -> u32 {
        (time / self.slice_ns) as u32
    }

    /// The slice in which something that lasts until `end` ends.
    pub fn last_slice(&self, start: u64, end: u64) -> u32 {
        self.slice_at(end.saturating_sub(1).max(start))
    }

    /// The slices in use.
    pub fn slices(&self) -> RangeInclusive<u32> {
        let (first, last) = self.covered.unwrap_or_default();
        self.slice_at(first)..=self.last_slice(first, last)
    }

    /// When the first slice in use begins, and the time from there to the end.
    pub fn extent(&self) -> (u64, u64) {
        let (first, last) = self.covered.unwrap_or_default();
        let start = first - first % self.slice_ns;
        (start, (last - start).max(1))
    }

    /// Deals `amount` out over the slices from `start` to `end`, to the nanosecond.
    pub fn spread(&self, start: u64, end: u64, amount: u64, mut take: impl FnMut(u32, u64)) {
        let last = self.last_slice(start, end);
        let mut dealt = 0;
        for slice in self.slice_at(start)..last {
            let elapsed = (u64::from(slice) + 1) * self.slice_ns - start;
            let due = (u128::from(amount) * u128::from(elapsed) / u128::from(end - start)) as u64;
            take(slice, due - dealt);
            dealt = due;
        }
        take(last, amount - dealt);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    #[test]
    fn a_late_minute_is_sliced_as_finely_as_an_early_one() {
        let (mut early, mut late) = (Axis::default(), Axis::default());
        early.cover(0, 60 * SECOND);
        late.cover(3600 * SECOND, 3660 * SECOND);
        assert_eq!(early.slice_ns(), 256_000_000);
        assert_eq!(late.slice_ns(), early.slice_ns());
    }

    #[test]
    fn spreading_follows_the_overlap_and_loses_nothing() {
        let mut shares = Vec::new();
        Axis::default().spread(100_000, 300_000, 1001, |slice, share| {
            shares.push((slice, share))
        });
        assert_eq!(shares, [(0, 125), (1, 625), (2, 251)]);
    }
}
