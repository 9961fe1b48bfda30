//! The data that the page's script reads. report/web/page/types.d.ts describes it.

use evtrace_analysis::{Analysis, SpanKind};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::catalog::{Catalog, Table, Weights};
use super::collector::{BINS, Collector};
use super::cube::{Cube, CubeData, Dimension};
use super::longest::LongWait;
use crate::share::wording;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageData {
    start: u64,
    duration: u64,
    blocked: u64,
    slice_length: u64,
    slices: usize,
    #[serde(flatten)]
    pub catalog: Catalog,
    cubes: Vec<CubeData>,
    histogram: CubeData,
    bins: &'static [u64],
    longest: Vec<WaitData>,
    spans: Vec<SpanLane>,
    markers: Vec<Marker>,
    omitted_markers: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WaitData {
    start: u64,
    length: u64,
    open: bool,
    lock: u32,
    waiter: u32,
    waiter_thread: u32,
    parts: Vec<PartData>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PartData {
    holder: u32,
    holder_thread: u32,
    length: u64,
}

#[derive(Serialize)]
struct SpanLane {
    name: &'static str,
    time: Vec<u64>,
}

#[derive(Serialize)]
struct Marker {
    time: u64,
    name: String,
}

impl PageData {
    pub fn new(mut collector: Collector, Analysis { tables, summary }: &Analysis) -> Self {
        for recording in &summary.recordings {
            collector.cover(recording.header.start_ns, recording.start, recording.end);
        }
        let Collector {
            axis,
            ids,
            sums,
            histogram,
            longest,
            spans,
            mut markers,
            omitted_markers,
            ..
        } = collector;
        let cubes = sums.finish();
        let mut weights = weights_of(&cubes);
        let longest = longest.finish(weights.entry(Table::Locks).or_default());
        for &(at, ns) in longest.iter().flat_map(|wait| &wait.parts) {
            Dimension::NAMED
                .into_iter()
                .for_each(|dimension| weigh(&mut weights, dimension, at.get(dimension), ns));
        }
        let catalog = Catalog::new(&ids, &weights, tables);

        let (start, duration) = axis.extent();
        let slices = axis.slices();
        let finish =
            |cube: Cube| cube.finish(&slices, |dimension, id| catalog.entry(dimension, id));
        let span_lane = |kind| SpanLane {
            name: wording::span_title(kind),
            time: slices
                .clone()
                .map(|slice| spans.get(&(kind, slice)).copied().unwrap_or(0))
                .collect(),
        };
        let span_lanes = [SpanKind::Gc, SpanKind::Safepoint, SpanKind::Lost].map(span_lane);
        markers.sort();
        Self {
            start,
            duration,
            blocked: summary.blocked_ns,
            slice_length: axis.slice_ns(),
            slices: slices.clone().count(),
            cubes: cubes.into_iter().map(finish).collect(),
            histogram: finish(histogram),
            bins: &BINS,
            longest: longest
                .iter()
                .filter_map(|wait| WaitData::new(wait, start, &catalog))
                .collect(),
            spans: span_lanes
                .into_iter()
                .filter(|lane| lane.time.iter().any(|&ns| ns > 0))
                .collect(),
            markers: markers
                .into_iter()
                .map(|(time, name)| Marker {
                    time: time - start,
                    name,
                })
                .collect(),
            omitted_markers,
            catalog,
        }
    }

    /// Whether some blocked time is shown as `[other]`.
    pub fn is_folded(&self) -> bool {
        self.cubes.iter().any(CubeData::has_other)
    }
}

impl WaitData {
    fn new(wait: &LongWait, axis_start: u64, catalog: &Catalog) -> Option<Self> {
        let &(waiter, _) = wait.parts.first()?;
        let of_waiter = |dimension| catalog.entry(dimension, waiter.get(dimension));
        let parts = wait.parts.iter().map(|&(at, length)| {
            let entry = |dimension| catalog.entry(dimension, at.get(dimension));
            PartData {
                holder: entry(Dimension::Holder),
                holder_thread: entry(Dimension::HolderThread),
                length,
            }
        });
        Some(Self {
            start: wait.start - axis_start,
            length: wait.length,
            open: wait.open,
            lock: of_waiter(Dimension::Lock),
            waiter: of_waiter(Dimension::Waiter),
            waiter_thread: of_waiter(Dimension::WaiterThread),
            parts: parts.collect(),
        })
    }
}

/// For each id, the most blocked time that any cube has for it.
fn weights_of(cubes: &[Cube]) -> FxHashMap<Table, Weights> {
    let mut weights = FxHashMap::default();
    for cube in cubes {
        for dimension in Dimension::NAMED {
            for (id, ns) in cube.weights(dimension) {
                weigh(&mut weights, dimension, id, ns);
            }
        }
    }
    weights
}

fn weigh(weights: &mut FxHashMap<Table, Weights>, dimension: Dimension, id: u32, ns: u64) {
    if let Some(table) = Table::of(dimension) {
        let weight = weights.entry(table).or_default().entry(id).or_default();
        *weight = ns.max(*weight);
    }
}

/// JSON for a `<script>` element, which only a `<` could end or confuse.
pub fn inline_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("the page's data has only string keys");
    json.replace('<', "\\u003c")
}
