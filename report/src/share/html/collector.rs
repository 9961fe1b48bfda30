//! Gathers what the page's views show, in bounded space, while the trace is read.

use std::cell::LazyCell;
use std::rc::Rc;

use evtrace_analysis::{Outcome, Sink, Span, SpanKind, Tables, Wait};
use evtrace_format::Header;
use rustc_hash::FxHashMap;

use super::axis::Axis;
use super::cube::Cubes;
use super::ids::Ids;
use super::longest::Longest;
use super::point::{KeptPart, KeptWait, Point};
use super::sample::Sample;
use crate::terminal;

const MOST_MARKERS: usize = 300;
const LONGEST_MARKER: usize = 80;

/// The least length of a wait in each bin of the histogram: 0, then 1, 2, 5, 10 µs and so on to 500 s.
pub const BINS: [u64; 28] = {
    let mut bins = [0; 28];
    let mut bin = 1;
    while bin < bins.len() {
        bins[bin] = [1_000, 2_000, 5_000][(bin - 1) % 3] * 10_u64.pow((bin as u32 - 1) / 3);
        bin += 1;
    }
    bins
};

#[derive(Default)]
pub struct Collector {
    /// The start of the current recording. All recordings begin at 0 on the axis.
    origin: u64,
    pub axis: Axis,
    pub ids: Ids,
    pub cubes: Cubes,
    pub sample: Sample,
    pub longest_of_slice: Longest,
    pub longest_of_group: Longest,
    pub longest_of_thread: Longest,
    /// The time that spans of each kind take of each slice.
    pub spans: FxHashMap<(SpanKind, u32), u64>,
    pub markers: Vec<(u64, String)>,
    pub omitted_markers: u64,
    /// The latest wait. It is copied only if it is kept.
    wait: KeptWait,
}

impl Collector {
    /// Puts a span of a recording that began at `origin` on the axis, and returns its place there.
    pub fn cover(&mut self, origin: u64, start: u64, end: u64) -> (u64, u64) {
        let (start, end) = (
            start.saturating_sub(origin),
            end.max(start).saturating_sub(origin),
        );
        for _ in 0..self.axis.cover(start, end) {
            self.cubes.halve_slices();
            self.sample.halve_slices();
            self.longest_of_slice.halve_keys();
            for ((kind, slice), ns) in std::mem::take(&mut self.spans) {
                *self.spans.entry((kind, slice / 2)).or_default() += ns;
            }
        }
        (start, end)
    }

    fn take_in(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let (start, end) = self.cover(self.origin, wait.start, wait.end);
        let mut parts = std::mem::take(&mut self.wait.parts);
        parts.clear();
        self.wait = KeptWait {
            number: self.wait.number + 1,
            at: Point {
                bin: BINS.partition_point(|&least| least <= wait.blocked_ns) as u32 - 1,
                ..self.ids.of_waiter(&wait.waiter, tables)
            },
            start,
            end,
            blocked_ns: wait.blocked_ns,
            open: wait.outcome == Outcome::Open,
            parts,
        };
        let place = |time: u64| time.saturating_sub(self.origin).clamp(start, end);
        for part in wait.parts {
            let (holder, holder_thread) = self.ids.of_blame(&part.blame, tables);
            self.wait.push(KeptPart {
                holder,
                holder_thread,
                start: place(part.start),
                end: place(part.end.max(part.start)),
                ns: part.ns,
            });
        }
    }
}

impl Sink for Collector {
    fn recording(&mut self, header: &Header) {
        self.origin = header.start_ns;
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        self.take_in(wait, tables);
        let wait = &self.wait;
        let slices = self.axis.slice_at(wait.start)..=self.axis.last_slice(wait.start, wait.end);
        self.cubes.add(wait, &slices, &self.axis);

        let copy = LazyCell::new(|| Rc::new(wait.clone()));
        let keep = || Rc::clone(&copy);
        let ns = wait.blocked_ns;
        self.sample.offer(wait, *slices.end(), keep);
        self.longest_of_group.offer(wait.at.group.into(), ns, keep);
        self.longest_of_thread
            .offer(wait.at.waiter_thread, ns, keep);
        for slice in slices {
            self.longest_of_slice.offer(slice.into(), ns, keep);
        }
    }

    fn span(&mut self, span: &Span<'_>) {
        let (start, end) = self.cover(self.origin, span.start, span.end);
        match span.kind {
            SpanKind::Marker if self.markers.len() == MOST_MARKERS => self.omitted_markers += 1,
            SpanKind::Marker => {
                let name =
                    terminal::shorten(&terminal::name(span.name), LONGEST_MARKER).into_owned();
                self.markers.push((start, name));
            }
            // Even a span of no length has to show.
            kind => self
                .axis
                .spread(start, end, (end - start).max(1), |slice, ns| {
                    *self.spans.entry((kind, slice)).or_default() += ns;
                }),
        }
    }
}
