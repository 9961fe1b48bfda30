//! Gathers what the page's views show, in bounded space, while the trace is read.

use evtrace_analysis::{Outcome, Sink, Span, SpanKind, Tables, Wait};
use evtrace_format::Header;
use rustc_hash::FxHashMap;

use super::axis::Axis;
use super::cube::{Coordinates, Cube, Dimension};
use super::ids::Ids;
use super::longest::{LongWait, Longest};
use super::sums::Sums;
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

pub struct Collector {
    /// The start of the current recording. All recordings begin at 0 on the axis.
    origin: u64,
    pub axis: Axis,
    pub ids: Ids,
    pub sums: Sums,
    pub histogram: Cube,
    pub longest: Longest,
    /// The time that spans of each kind take of each slice.
    pub spans: FxHashMap<(SpanKind, u32), u64>,
    pub markers: Vec<(u64, String)>,
    pub omitted_markers: u64,
    /// The current wait's parts. Kept for its allocation.
    parts: Vec<(Coordinates, u64)>,
}

impl Default for Collector {
    fn default() -> Self {
        Self {
            origin: 0,
            axis: Axis::default(),
            ids: Ids::default(),
            sums: Sums::default(),
            histogram: Cube::new(&[Dimension::Lock, Dimension::Bin], true, (60_000, 500_000)),
            longest: Longest::default(),
            spans: FxHashMap::default(),
            markers: Vec::new(),
            omitted_markers: 0,
            parts: Vec::new(),
        }
    }
}

impl Collector {
    /// Puts a span of a recording that began at `origin` on the axis, and returns its place there.
    pub fn cover(&mut self, origin: u64, start: u64, end: u64) -> (u64, u64) {
        let (start, end) = (
            start.saturating_sub(origin),
            end.max(start).saturating_sub(origin),
        );
        for _ in 0..self.axis.cover(start, end) {
            self.sums.halve_slices();
            self.histogram.halve_slices();
            self.longest.halve_slices();
            for ((kind, slice), ns) in std::mem::take(&mut self.spans) {
                *self.spans.entry((kind, slice / 2)).or_default() += ns;
            }
        }
        (start, end)
    }
}

impl Sink for Collector {
    fn recording(&mut self, header: &Header) {
        self.origin = header.start_ns;
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let (start, end) = self.cover(self.origin, wait.start, wait.end);
        let waiter = self.ids.of_waiter(&wait.waiter, tables);
        self.parts.clear();
        for part in wait.parts {
            let at = self.ids.with_blame(waiter, &part.blame, tables);
            let (from, to) = self.cover(self.origin, part.start, part.end);
            self.axis
                .spread(from, to, part.ns, |slice, ns| self.sums.add(at, slice, ns));
            self.parts.push((at, part.ns));
        }

        let slice = self.axis.last_slice(start, end);
        let bin = BINS.partition_point(|&least| least <= wait.blocked_ns) - 1;
        self.histogram
            .add(waiter.with(Dimension::Bin, bin as u32), slice, 1);
        let open = wait.outcome == Outcome::Open;
        self.longest.offer(waiter, slice, wait.blocked_ns, || {
            LongWait::new(start, wait.blocked_ns, open, &self.parts)
        });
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
