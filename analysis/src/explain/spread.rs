//! When a part's time was: how much of each slice of the request it takes.

use super::evidence::Range;

/// A request's time is cut into this many equal slices.
pub const SLICES: usize = 256;

/// For each slice, the share of it that one part takes, from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread(Vec<(u8, f32)>);

impl Spread {
    pub(super) const NOWHERE: Self = Self(Vec::new());

    /// Adds `share` of the time in `range`, which lies within `whole`.
    pub(super) fn add(&mut self, range: Range, share: f64, whole: Range) {
        let per_ns = SLICES as f64 / (whole.1 - whole.0).max(1) as f64;
        let [from, to] = [range.0, range.1].map(|at| at.saturating_sub(whole.0) as f64 * per_ns);
        for slice in from as usize..(to.ceil() as usize).min(SLICES) {
            let within = to.min(slice as f64 + 1.0) - from.max(slice as f64);
            let (slice, more) = (slice as u8, (within * share) as f32);
            match self.0.binary_search_by_key(&slice, |&(each, _)| each) {
                Ok(place) => self.0[place].1 += more,
                Err(place) => self.0.insert(place, (slice, more)),
            }
        }
    }

    /// The slices in which the part occurs, in order, each with the part's share of it.
    pub fn shares(&self) -> impl Iterator<Item = (usize, f32)> {
        (self.0.iter()).map(|&(slice, share)| (slice.into(), share))
    }
}
