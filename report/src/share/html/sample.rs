//! Keeps every wait while there is room, and then a sample by weight.
//!
//! This is priority sampling (Duffield, Lund and Thorup). A wait's priority is its length over a
//! random fraction, and a slice keeps those above its threshold. So a wait longer than the threshold
//! is always kept, and a shorter one, if kept, stands for as much time as the threshold. Sums over any
//! selection are then right on average. Each slice has room of its own, so that quiet times show too.

use std::rc::Rc;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::axis::MOST_SLICES;
use super::point::KeptWait;

/// In the unit of [`KeptWait::size`], which takes some 7 bytes of the page.
const ROOM: usize = 600_000;

pub struct Sample {
    room: usize,
    /// By the slice in which the waits end.
    slices: FxHashMap<u32, Slice>,
    size: usize,
    /// The priority that a wait needs once its slice's own room is full. 0 while all waits fit.
    common: f64,
    /// Seeded, so that a trace always gives the same page.
    random: Rng,
}

#[derive(Default)]
struct Slice {
    /// The highest priority that it has dropped.
    threshold: f64,
    waits: Vec<(f64, Rc<KeptWait>)>,
    size: usize,
    /// The size after it was last thinned.
    thinned: usize,
}

impl Default for Sample {
    fn default() -> Self {
        Self::new(ROOM)
    }
}

impl Sample {
    fn new(room: usize) -> Self {
        Self {
            room,
            slices: FxHashMap::default(),
            size: 0,
            common: 0.0,
            random: Rng::with_seed(1),
        }
    }

    /// Calls `keep` if the wait gets into the sample.
    pub fn offer(&mut self, wait: &KeptWait, slice: u32, keep: impl FnOnce() -> Rc<KeptWait>) {
        let priority = wait.blocked_ns.max(1) as f64 / (1.0 - self.random.f64());
        let own_room = self.room_of_slice();
        let slice = self.slices.entry(slice).or_default();
        if priority <= slice.threshold {
            return;
        }
        slice.waits.push((priority, keep()));
        slice.size += wait.size();
        self.size += wait.size();
        // Both have slack, to keep the sorting rare.
        if self.common > 0.0 && slice.size > 2 * slice.thinned.max(own_room) {
            self.size -= slice.thin(own_room, self.common);
        }
        if self.size > self.room + self.room / 4 {
            self.thin();
        }
    }

    /// Merges each slice with its neighbour.
    pub fn halve_slices(&mut self) {
        for (number, slice) in std::mem::take(&mut self.slices) {
            let merged = self.slices.entry(number / 2).or_default();
            merged.threshold = merged.threshold.max(slice.threshold);
            merged.waits.extend(slice.waits);
        }
        for slice in self.slices.values_mut() {
            slice
                .waits
                .retain(|&(priority, _)| priority > slice.threshold);
            slice.size = slice.waits.iter().map(|(_, wait)| wait.size()).sum();
        }
        self.size = self.slices.values().map(|slice| slice.size).sum();
    }

    /// Each wait, and the blocked time that it stands for.
    pub fn finish(mut self) -> Vec<(Rc<KeptWait>, u64)> {
        if self.size > self.room {
            self.thin();
        }
        let of_slice = |Slice {
                            threshold, waits, ..
                        }| {
            waits.into_iter().map(move |(_, wait)| {
                let stands_for = wait.blocked_ns.max(threshold as u64);
                (wait, stands_for)
            })
        };
        self.slices.into_values().flat_map(of_slice).collect()
    }

    /// Half of the room is shared out evenly, and the rest goes by priority.
    fn room_of_slice(&self) -> usize {
        self.room / 2 / MOST_SLICES as usize
    }

    fn thin(&mut self) {
        let own_room = self.room_of_slice();
        let mut beyond = Vec::new();
        for slice in self.slices.values_mut() {
            let within = slice.sort(own_room);
            beyond.extend(
                slice.waits[within..]
                    .iter()
                    .map(|(priority, wait)| (*priority, wait.size())),
            );
        }
        beyond.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut size = self.size;
        for (priority, freed) in beyond {
            if size <= self.room {
                break;
            }
            size -= freed;
            self.common = self.common.max(priority);
        }
        for slice in self.slices.values_mut() {
            self.size -= slice.thin(own_room, self.common);
        }
    }
}

impl Slice {
    /// Puts the highest priorities first, and returns how many waits fit into `room`.
    fn sort(&mut self, mut room: usize) -> usize {
        self.waits.sort_by(|a, b| b.0.total_cmp(&a.0));
        let fitting = self.waits.iter().map_while(|(_, wait)| {
            room = room.checked_sub(wait.size())?;
            Some(())
        });
        fitting.count()
    }

    /// Drops the waits that neither fit into `room` nor exceed `common`. Returns the size freed.
    fn thin(&mut self, room: usize, common: f64) -> usize {
        let within = self.sort(room);
        let kept = within.max(
            self.waits
                .partition_point(|&(priority, _)| priority > common),
        );
        if let Some(&(priority, _)) = self.waits.get(kept) {
            self.threshold = priority;
        }
        let freed = self.waits.drain(kept..).map(|(_, wait)| wait.size()).sum();
        self.waits.shrink_to(2 * kept);
        self.size -= freed;
        self.thinned = self.size;
        freed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST_ROOM: usize = 80_000;

    /// The sample of waits that are given by their slice and length.
    fn sample_of(waits: impl Iterator<Item = (u32, u64)>) -> Vec<(Rc<KeptWait>, u64)> {
        let mut sample = Sample::new(TEST_ROOM);
        for (slice, blocked_ns) in waits {
            let wait = KeptWait {
                blocked_ns,
                ..KeptWait::default()
            };
            sample.offer(&wait, slice, || Rc::new(wait.clone()));
        }
        sample.halve_slices();
        sample.finish()
    }

    fn estimate(sample: &[(Rc<KeptWait>, u64)], length: u64) -> f64 {
        let alike = sample.iter().filter(|(wait, _)| wait.blocked_ns == length);
        alike.map(|&(_, stands_for)| stands_for as f64).sum()
    }

    #[test]
    fn waits_that_fit_all_stand_for_themselves() {
        let sample = sample_of((0..TEST_ROOM as u64 / 2).map(|ns| (0, ns)));
        assert_eq!(sample.len(), TEST_ROOM / 2);
        assert!(sample.iter().all(|(wait, ns)| wait.blocked_ns == *ns));
    }

    #[test]
    fn long_waits_stay_and_short_ones_are_estimated_even_in_quiet_times() {
        let busy = (0..400_000).map(|index| {
            let length = if index % 10_000 == 0 {
                50_000_000
            } else {
                10_000 + index % 2 * 20_000
            };
            (index as u32 / 2000, length)
        });
        let quiet = (0..100_000).map(|index| (200 + index / 500, 100));
        let sample = sample_of(busy.chain(quiet));
        assert!(sample.len() <= TEST_ROOM / 2);
        assert_eq!(estimate(&sample, 50_000_000), 40.0 * 50e6);
        for (length, waits) in [(10_000, 199_960.0), (30_000, 200_000.0), (100, 100_000.0)] {
            let ratio = estimate(&sample, length) / (length as f64 * waits);
            assert!((0.96..1.04).contains(&ratio), "{length} ns: {ratio}");
        }
    }
}
