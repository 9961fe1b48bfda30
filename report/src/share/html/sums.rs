//! Blocked time in every form that the page asks for.
//!
//! Most traces fit into one cube of all dimensions. A larger one also gets cubes of fewer dimensions,
//! which need less folding, so that the common questions keep exact answers.

use super::cube::Dimension::{self, Class, Holder, HolderThread, Lock, Waiter, WaiterThread};
use super::cube::{Coordinates, Cube};

const ALL: &[Dimension] = &[Class, Lock, Holder, Waiter, HolderThread, WaiterThread];
const CODE: &[Dimension] = &[Class, Lock, Holder, Waiter];

/// With these bytes it never folds, since it hands its cells on when it is full.
const WHOLE: (usize, usize) = (80_000, 6_000_000);

/// The dimensions, whether there are slices, and the most cells and bytes. The page takes the first
/// cube that can answer. With the tables of names and the histogram, the bytes stay under 10 MB.
const PROJECTIONS: [(&[Dimension], bool, (usize, usize)); 12] = [
    (&[Holder], false, (10_000, 150_000)),
    (&[Waiter], false, (10_000, 150_000)),
    (CODE, false, (20_000, 500_000)),
    (
        &[Class, Lock, Holder, HolderThread],
        false,
        (10_000, 250_000),
    ),
    (
        &[Class, Lock, Holder, WaiterThread],
        false,
        (10_000, 250_000),
    ),
    (ALL, false, (15_000, 500_000)),
    (&[Holder], true, (30_000, 400_000)),
    (&[Waiter], true, (30_000, 400_000)),
    (&[HolderThread], true, (70_000, 850_000)),
    (&[WaiterThread], true, (70_000, 850_000)),
    (CODE, true, (70_000, 1_000_000)),
    (ALL, true, (60_000, 900_000)),
];

pub struct Sums {
    /// All that has not gone to the projections yet.
    whole: Cube,
    /// Empty until `whole` is full for the first time.
    projections: Vec<Cube>,
}

impl Default for Sums {
    fn default() -> Self {
        Self {
            whole: Cube::new(ALL, true, WHOLE),
            projections: Vec::new(),
        }
    }
}

impl Sums {
    pub fn add(&mut self, at: Coordinates, slice: u32, ns: u64) {
        self.whole.add(at, slice, ns);
        if self.whole.is_full() {
            self.project();
        }
    }

    pub fn halve_slices(&mut self) {
        self.whole.halve_slices();
        self.projections.iter_mut().for_each(Cube::halve_slices);
    }

    /// The cubes. Each of them holds all blocked time.
    pub fn finish(mut self) -> Vec<Cube> {
        if self.projections.is_empty() {
            return vec![self.whole];
        }
        self.project();
        self.projections
    }

    fn project(&mut self) {
        if self.projections.is_empty() {
            self.projections.extend(
                PROJECTIONS.map(|(dimensions, timed, limits)| Cube::new(dimensions, timed, limits)),
            );
        }
        let cells: Vec<_> = self.whole.drain().collect();
        for cube in &mut self.projections {
            cells
                .iter()
                .for_each(|&(at, slice, ns)| cube.add(at, slice, ns));
        }
    }
}
