//! Waits and cubes as columns of numbers, which compress well. report/web/page/types.d.ts describes them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use serde::Serialize;

use super::catalog::Catalog;
use super::cube::Cube;
use super::point::Dimension::{self, Group, Holder, HolderThread, Lock, Waiter, WaiterThread};
use super::point::{KeptWait, Point};

pub const OF_WAITER: [Dimension; 4] = [Group, Lock, Waiter, WaiterThread];
pub const OF_HOLDER: [Dimension; 2] = [Holder, HolderThread];

/// A wait of the page, and the blocked time that it stands for if it is in the sample.
pub type Listed = (Rc<KeptWait>, Option<u64>);

/// For each dimension, the entry of each row.
type Entries = BTreeMap<Dimension, Vec<u64>>;

fn entries(
    dimensions: &[Dimension],
    points: impl Iterator<Item = Point> + Clone,
    catalog: &Catalog,
) -> Entries {
    let column = |dimension| {
        points
            .clone()
            .map(|at| catalog.entry(dimension, at.get(dimension)))
            .collect()
    };
    dimensions
        .iter()
        .map(|&dimension| (dimension, column(dimension)))
        .collect()
}

#[derive(Serialize)]
pub struct CubeColumns {
    timed: bool,
    ids: Entries,
    first: Vec<u32>,
    more: Vec<u32>,
    amount: Vec<u64>,
}

impl CubeColumns {
    /// Numbers `slices` from 0.
    pub fn new(cube: Cube, slices: &RangeInclusive<u32>, catalog: &Catalog) -> Self {
        let cells = cube.cells();
        let number = |slice: u32| slice.clamp(*slices.start(), *slices.end()) - slices.start();
        let spans = || {
            cells
                .iter()
                .map(|&((_, (first, last)), _)| (number(first), number(last)))
        };
        Self {
            timed: cube.timed,
            ids: entries(
                cube.dimensions,
                cells.iter().map(|&((at, _), _)| at),
                catalog,
            ),
            first: spans().map(|(first, _)| first).collect(),
            more: spans().map(|(first, last)| last - first).collect(),
            amount: cells.iter().map(|&(_, amount)| amount).collect(),
        }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaitColumns {
    ids: Entries,
    after: Vec<u64>,
    length: Vec<u64>,
    stands_for: Vec<i64>,
    open: Vec<u8>,
    parts: Vec<usize>,
    part_ids: Entries,
    part_after: Vec<i64>,
    part_length: Vec<u64>,
    part_spared: Vec<i64>,
}

impl WaitColumns {
    /// `waits` are in the order of their start, from `axis_start` on.
    pub fn new(waits: &[Listed], axis_start: u64, catalog: &Catalog) -> Self {
        let of_parts = waits
            .iter()
            .flat_map(|(wait, _)| wait.parts.iter().map(|part| wait.point_of(part)));
        let mut columns = Self {
            ids: entries(&OF_WAITER, waits.iter().map(|(wait, _)| wait.at), catalog),
            part_ids: entries(&OF_HOLDER, of_parts, catalog),
            ..Self::default()
        };
        let mut last_start = axis_start;
        for (wait, stands_for) in waits {
            columns
                .after
                .push(wait.start - std::mem::replace(&mut last_start, wait.start));
            columns.length.push(wait.end - wait.start);
            columns.stands_for.push(match *stands_for {
                None => -1,
                Some(ns) if ns == wait.blocked_ns => 0,
                Some(ns) => ns as i64,
            });
            columns.open.push(wait.open.into());
            columns.parts.push(wait.parts.len());
            let mut last_end = wait.start;
            for part in &wait.parts {
                let length = part.end - part.start;
                columns
                    .part_after
                    .push(part.start.wrapping_sub(last_end) as i64);
                columns.part_length.push(length);
                columns
                    .part_spared
                    .push(length.wrapping_sub(part.ns) as i64);
                last_end = part.end;
            }
        }
        columns
    }

    pub fn count(&self) -> u64 {
        self.after.len() as u64
    }
}
