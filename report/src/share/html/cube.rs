//! Sums by several dimensions and by time slice, in bounded space.
//!
//! When a cube outgrows its limit, its lightest rows give up one coordinate after another and merge
//! as [`OTHER`]. Nothing is dropped, so the sum of each slice is exact, and so are hand-off and unknown.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

/// The id, in every dimension, of all that was folded.
pub const OTHER: u32 = 0;
/// The holder, and the holder's thread, of hand-off time.
pub const HANDOFF: u32 = 1;
/// The holder, and the holder's thread, of unknown time.
pub const UNKNOWN: u32 = 2;
/// The least id that stands for something in the program.
pub const FIRST_NAMED: u32 = 3;

/// An axis of a cube. Of two that are equally worth folding, the later one goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Dimension {
    Class,
    Lock,
    Holder,
    Waiter,
    HolderThread,
    WaiterThread,
    /// A histogram's bin, which is never folded.
    Bin,
}

impl Dimension {
    /// Those whose ids have names.
    pub const NAMED: [Self; 6] = [
        Self::Class,
        Self::Lock,
        Self::Holder,
        Self::Waiter,
        Self::HolderThread,
        Self::WaiterThread,
    ];
}

/// An id for each [`Dimension`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Coordinates([u32; 7]);

impl Coordinates {
    pub fn get(&self, dimension: Dimension) -> u32 {
        self.0[dimension as usize]
    }

    pub fn with(mut self, dimension: Dimension, id: u32) -> Self {
        self.0[dimension as usize] = id;
        self
    }
}

pub struct Cube {
    dimensions: &'static [Dimension],
    timed: bool,
    /// The most cells that the finished cube has.
    limit: usize,
    /// The most bytes that its rows take as JSON.
    room: usize,
    cells: FxHashMap<(Coordinates, u32), u64>,
    /// The dimensions that have had to be folded, in order.
    ladder: Vec<Dimension>,
}

/// A cube as the page's script reads it.
#[derive(Serialize)]
pub struct CubeData {
    dimensions: &'static [Dimension],
    timed: bool,
    /// One id for each dimension, then pairs of slice and sum.
    rows: Vec<Vec<u64>>,
}

impl CubeData {
    /// Whether any row has lost a coordinate.
    pub fn has_other(&self) -> bool {
        self.rows
            .iter()
            .any(|row| row[..self.dimensions.len()].contains(&OTHER.into()))
    }
}

impl Cube {
    /// A cube that is not `timed` keeps everything in slice 0.
    pub fn new(
        dimensions: &'static [Dimension],
        timed: bool,
        (limit, room): (usize, usize),
    ) -> Self {
        Self {
            dimensions,
            timed,
            limit,
            room,
            cells: FxHashMap::default(),
            ladder: Vec::new(),
        }
    }

    /// Whether the next new cell could cost a row its coordinates.
    pub fn is_full(&self) -> bool {
        self.cells.len() >= self.limit
    }

    pub fn add(&mut self, at: Coordinates, slice: u32, amount: u64) {
        let own = self
            .dimensions
            .iter()
            .fold(Coordinates::default(), |own, &dimension| {
                own.with(dimension, at.get(dimension))
            });
        let sum = self
            .cells
            .entry((own, if self.timed { slice } else { 0 }))
            .or_default();
        *sum = sum.saturating_add(amount);
        // The slack lets rows show their weight before they are judged, and keeps folding rare.
        if self.cells.len() > 3 * self.limit {
            self.fold();
        }
    }

    /// Empties the cube.
    pub fn drain(&mut self) -> impl Iterator<Item = (Coordinates, u32, u64)> {
        self.cells
            .drain()
            .map(|((at, slice), sum)| (at, slice, sum))
    }

    /// Merges each slice with its neighbour.
    pub fn halve_slices(&mut self) {
        if self.timed {
            self.rekey(|at, slice| (at, slice / 2));
        }
    }

    /// The sum for each id of a dimension.
    pub fn weights(&self, dimension: Dimension) -> FxHashMap<u32, u64> {
        let mut weights = FxHashMap::default();
        for ((at, _), &sum) in &self.cells {
            let weight: &mut u64 = weights.entry(at.get(dimension)).or_default();
            *weight = weight.saturating_add(sum);
        }
        weights
    }

    /// Translates every id, numbers `slices` from 0, and lists the rows.
    pub fn finish(
        mut self,
        slices: &RangeInclusive<u32>,
        translate: impl Fn(Dimension, u32) -> u32,
    ) -> CubeData {
        let dimensions = self.dimensions;
        self.rekey(|at, slice| {
            let translated = dimensions.iter().fold(at, |at, &dimension| {
                at.with(dimension, translate(dimension, at.get(dimension)))
            });
            (
                translated,
                slice.clamp(*slices.start(), *slices.end()) - slices.start(),
            )
        });
        loop {
            self.fold();
            let rows = self.rows();
            let digits = |number: &u64| number.checked_ilog10().unwrap_or(0) as usize + 1;
            let bytes = rows
                .iter()
                .flatten()
                .map(|number| digits(number) + 1)
                .sum::<usize>()
                + 2 * rows.len()
                + 1;
            if bytes <= self.room || self.limit == 0 {
                return CubeData {
                    dimensions,
                    timed: self.timed,
                    rows,
                };
            }
            self.limit = self.limit.min(self.cells.len()) * 3 / 4;
        }
    }

    fn rows(&self) -> Vec<Vec<u64>> {
        let mut cells: Vec<_> = self.cells.iter().filter(|&(_, &sum)| sum > 0).collect();
        cells.sort_unstable();
        let rows = cells
            .chunk_by(|((a, _), _), ((b, _), _)| a == b)
            .map(|row| {
                let ((at, _), _) = row[0];
                let ids = self
                    .dimensions
                    .iter()
                    .map(|&dimension| u64::from(at.get(dimension)));
                ids.chain(
                    row.iter()
                        .flat_map(|&(&(_, slice), &sum)| [u64::from(slice), sum]),
                )
                .collect()
            });
        rows.collect()
    }

    fn rekey(&mut self, new_key: impl Fn(Coordinates, u32) -> (Coordinates, u32)) {
        let old: Vec<_> = self.drain().collect();
        for (at, slice, amount) in old {
            let sum = self.cells.entry(new_key(at, slice)).or_default();
            *sum = sum.saturating_add(amount);
        }
    }

    fn fold(&mut self) {
        let mut is_first_round = true;
        while self.cells.len() > self.limit {
            let heavy = self.heavy_rows();
            // What was enough last time usually is again, and then one round does it.
            if !std::mem::take(&mut is_first_round) || self.ladder.is_empty() {
                let Some(dimension) = self.most_varied(&heavy) else {
                    return;
                };
                if !self.ladder.contains(&dimension) {
                    self.ladder.push(dimension);
                }
            }
            let ladder = self.ladder.clone();
            self.rekey(|mut at, slice| {
                for &dimension in &ladder {
                    if at.get(dimension) >= FIRST_NAMED && !heavy.contains(&at) {
                        at = at.with(dimension, OTHER);
                    }
                }
                (at, slice)
            });
        }
    }

    /// The heaviest rows, up to half of the limit.
    fn heavy_rows(&self) -> FxHashSet<Coordinates> {
        let mut rows = FxHashMap::<Coordinates, (u64, usize)>::default();
        rows.reserve(self.cells.len());
        for (&(at, _), &sum) in &self.cells {
            let (weight, cells) = rows.entry(at).or_default();
            *weight = weight.saturating_add(sum);
            *cells += 1;
        }
        let mut rows: Vec<_> = rows.into_iter().collect();
        let rank = |&(at, (weight, _)): &(Coordinates, (u64, usize))| (Reverse(weight), at);
        if rows.len() > self.limit / 2 {
            rows.select_nth_unstable_by_key(self.limit / 2, rank);
            rows.truncate(self.limit / 2);
        }
        rows.sort_unstable_by_key(rank);
        let mut taken = 0;
        rows.into_iter()
            .take_while(|&(_, (_, cells))| {
                taken += cells;
                taken <= self.limit / 2
            })
            .map(|(at, _)| at)
            .collect()
    }

    /// The dimension whose folding merges the most of the other rows, if any is left.
    fn most_varied(&self, heavy: &FxHashSet<Coordinates>) -> Option<Dimension> {
        let rows: Vec<_> = self
            .cells
            .keys()
            .map(|(at, _)| at)
            .filter(|at| !heavy.contains(at))
            .collect();
        let variety = |dimension| {
            let named = rows
                .iter()
                .map(|at| at.get(dimension))
                .filter(|&id| id >= FIRST_NAMED);
            named.collect::<FxHashSet<_>>().len()
        };
        self.dimensions
            .iter()
            .filter(|&&dimension| dimension != Dimension::Bin)
            .map(|&dimension| (dimension, variety(dimension)))
            .filter(|&(_, ids)| ids > 0)
            .max_by_key(|&(dimension, ids)| (ids, dimension as usize))
            .map(|(dimension, _)| dimension)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Dimension::{Holder, WaiterThread};
    use super::*;

    fn at(holder: u32, thread: u32) -> Coordinates {
        Coordinates::default()
            .with(Holder, holder)
            .with(WaiterThread, thread)
    }

    fn rows_of(cube: Cube) -> Vec<Vec<u64>> {
        cube.finish(&(0..=9), |_, id| id).rows
    }

    #[test]
    fn folding_gives_up_the_many_threads_and_keeps_the_few_holders() {
        let mut cube = Cube::new(&[Holder, WaiterThread], false, (20, 9999));
        cube.add(at(3, 7), 0, 1_000_000);
        for thread in 10..1010 {
            cube.add(at(3 + thread % 2, thread), 0, 1);
        }
        let rows = rows_of(cube);
        let by_holder = |holder| {
            rows.iter()
                .filter(|row| row[0] == holder)
                .map(|row| row[3])
                .sum::<u64>()
        };
        assert!(rows.len() <= 20);
        assert!(rows.contains(&vec![3, 7, 0, 1_000_000]));
        assert_eq!((by_holder(3), by_holder(4)), (1_000_500, 500));
    }

    #[test]
    fn rows_are_folded_until_they_fit_their_bytes() {
        let mut cube = Cube::new(&[Holder], false, (1000, 500));
        (3..1000).for_each(|holder| cube.add(at(holder, 0), 0, 1_000_000));
        let rows = rows_of(cube);
        assert!(serde_json::to_string(&rows).unwrap().len() <= 500);
        assert_eq!(rows.iter().map(|row| row[2]).sum::<u64>(), 997_000_000);
    }

    #[test]
    fn halving_merges_neighbouring_slices() {
        let mut cube = Cube::new(&[Holder], true, (20, 9999));
        for (slice, amount) in [(0, 1), (1, 2), (2, 4), (5, 8)] {
            cube.add(at(3, 0), slice, amount);
        }
        cube.halve_slices();
        assert_eq!(rows_of(cube), [[3, 0, 3, 1, 4, 2, 8]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn each_slice_and_its_handoff_stay_exact_within_the_limit(
            cells in prop::collection::vec((1..40u32, 3..200u32, 0..4u32, 1..1000u64), 0..1500),
        ) {
            let mut cube = Cube::new(&[Holder, WaiterThread], true, (40, 9999));
            let mut expected = [[0; 2]; 4];
            for (holder, thread, slice, amount) in cells {
                cube.add(at(holder, thread), slice, amount);
                expected[slice as usize][usize::from(holder == HANDOFF)] += amount;
            }
            let mut found = [[0; 2]; 4];
            let mut size = 0;
            for row in rows_of(cube) {
                for pair in row[2..].chunks(2) {
                    found[pair[0] as usize][usize::from(row[0] == u64::from(HANDOFF))] += pair[1];
                    size += 1;
                }
            }
            prop_assert_eq!(found, expected);
            prop_assert!(size <= 40);
        }
    }
}
