//! Exact sums by a few dimensions, for a page that cannot hold every wait.
//!
//! A cube is right or absent. When it outgrows its room it gives up its time slices, and then
//! itself. The page estimates from the sample what no cube can answer.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::axis::Axis;
use super::ids::Registry;
use super::point::Dimension::{self, Bin, Group, Holder, HolderThread, Lock, Waiter, WaiterThread};
use super::point::{KeptWait, Point};

/// Enough for 250 threads that are active in every slice.
const CELLS_OF_ONE: usize = 100_000;
/// At some 6 bytes of the page for a cell.
const CELLS_OF_ALL: usize = 300_000;

/// The questions that the page asks most, the simplest first. Those with [`Bin`] count waits, and
/// the others sum blocked time.
const SHAPES: [&[Dimension]; 13] = [
    &[],
    &[Group],
    &[Holder],
    &[Waiter],
    &[HolderThread],
    &[WaiterThread],
    &[Group, Lock],
    &[Group, Holder],
    &[Group, Lock, Holder, Waiter],
    &[Group, Lock, Holder, Waiter, HolderThread, WaiterThread],
    &[Bin],
    &[Group, Bin],
    &[WaiterThread, Bin],
];

/// The first and the last slice of a cell. They differ only where waits are counted.
pub type Slices = (u32, u32);

/// The ids of a row, or with more than two dimensions its number. Short keys keep the cells in the cache.
type Row = (u64, u64);

pub struct Cube {
    pub dimensions: &'static [Dimension],
    /// Without time, all cells are in slice 0.
    pub timed: bool,
    cells: FxHashMap<(Row, Slices), u64>,
    numbers: Registry<Point>,
}

pub struct Cubes(Vec<Cube>);

impl Default for Cubes {
    fn default() -> Self {
        let cube = |dimensions| Cube {
            dimensions,
            timed: true,
            cells: FxHashMap::default(),
            numbers: Registry::default(),
        };
        Self(SHAPES.map(cube).into())
    }
}

impl Cubes {
    pub fn add(&mut self, wait: &KeptWait, slices: &RangeInclusive<u32>, axis: &Axis) {
        self.0.retain_mut(|cube| {
            cube.add_wait(wait, (*slices.start(), *slices.end()), axis);
            cube.cells.len() <= CELLS_OF_ONE || cube.shrink()
        });
    }

    /// Merges each slice with its neighbour.
    pub fn halve_slices(&mut self) {
        for cube in self.0.iter_mut().filter(|cube| cube.timed) {
            cube.move_cells(|(first, last)| (first / 2, last / 2));
        }
    }

    /// The cubes that fit into the page. The largest give way first.
    pub fn finish(self) -> Vec<Cube> {
        let Self(mut cubes) = self;
        while cubes.iter().map(|cube| cube.cells.len()).sum::<usize>() > CELLS_OF_ALL
            && let Some(largest) = (0..cubes.len()).max_by_key(|&index| cubes[index].cells.len())
        {
            if !cubes[largest].shrink() {
                cubes.remove(largest);
            }
        }
        cubes
    }
}

impl Cube {
    /// The cells that are not 0, in order.
    pub fn cells(&self) -> Vec<((Point, Slices), u64)> {
        let point = |(first, second)| match self.dimensions {
            [_, _, _, ..] => self.numbers.value(first),
            few => (few.iter().zip([first, second]))
                .fold(Point::default(), |at, (&dimension, id)| {
                    at.with(dimension, id)
                }),
        };
        let filled = self.cells.iter().filter(|&(_, &amount)| amount > 0);
        let mut cells: Vec<_> = filled
            .map(|(&(row, slices), &amount)| ((point(row), slices), amount))
            .collect();
        cells.sort_unstable();
        cells
    }

    #[inline]
    fn add_wait(&mut self, wait: &KeptWait, slices: Slices, axis: &Axis) {
        if self.dimensions.last() == Some(&Bin) {
            let row = self.row(&wait.at);
            return self.add(row, slices, 1);
        }
        // Merged parts say only roughly when their time was, so a whole wait is the better source.
        let is_whole = wait.blocked_ns == wait.end - wait.start;
        let is_of_waiter = !self
            .dimensions
            .iter()
            .any(|dimension| dimension.is_of_holder());
        let mut spread = |at: &Point, start, end, ns| {
            let row = self.row(at);
            if self.timed && slices.0 != slices.1 {
                axis.spread(start, end, ns, |slice, ns| {
                    self.add(row, (slice, slice), ns)
                });
            } else {
                self.add(row, slices, ns);
            }
        };
        if is_whole && is_of_waiter {
            return spread(&wait.at, wait.start, wait.end, wait.blocked_ns);
        }
        for part in &wait.parts {
            spread(&wait.point_of(part), part.start, part.end, part.ns);
        }
    }

    #[inline]
    fn row(&mut self, at: &Point) -> Row {
        match *self.dimensions {
            [] => (0, 0),
            [only] => (at.get(only), 0),
            [first, second] => (at.get(first), at.get(second)),
            _ => {
                let own = |own: Point, &dimension| own.with(dimension, at.get(dimension));
                (
                    self.numbers
                        .id(self.dimensions.iter().fold(Point::default(), own))
                        .into(),
                    0,
                )
            }
        }
    }

    #[inline]
    fn add(&mut self, row: Row, slices: Slices, amount: u64) {
        let key = (row, if self.timed { slices } else { (0, 0) });
        let sum = self.cells.entry(key).or_default();
        *sum = sum.saturating_add(amount);
    }

    /// Gives up the slices. Returns false if they are gone already.
    fn shrink(&mut self) -> bool {
        let was_timed = std::mem::take(&mut self.timed);
        if was_timed {
            self.move_cells(|slices| slices);
        }
        was_timed
    }

    fn move_cells(&mut self, place: impl Fn(Slices) -> Slices) {
        for ((row, slices), amount) in std::mem::take(&mut self.cells) {
            self.add(row, place(slices), amount);
        }
    }
}
