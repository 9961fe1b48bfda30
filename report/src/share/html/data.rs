//! The data that the page's script reads. report/web/page/types.d.ts describes it.

use std::io::{self, BufWriter};
use std::rc::Rc;

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderStringWriter;
use evtrace_analysis::{Analysis, Blame, SpanKind};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::catalog::{Catalog, Weights};
use super::collector::{BINS, Collector};
use super::columns::{CubeColumns, Listed, OF_HOLDER, OF_WAITER, WaitColumns};
use super::cube::Cube;
use super::longest::Longest;
use super::point::Dimension;
use super::sample::Sample;
use crate::share::wording;

/// Higher levels take several times as long, for a few percent.
const COMPRESSION: Compression = Compression::new(3);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageData {
    start: u64,
    duration: u64,
    blocked: u64,
    slice_length: u64,
    slices: usize,
    hand_off: &'static str,
    #[serde(flatten)]
    pub catalog: Catalog,
    waits: WaitColumns,
    /// Absent if `waits` has all.
    omitted: Option<Omitted>,
    cubes: Vec<CubeColumns>,
    bins: &'static [u64],
    spans: Vec<SpanLane>,
    markers: Vec<Marker>,
    omitted_markers: u64,
}

/// How long the waits that the page lacks can be, for each slice and for each entry of two tables.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Omitted {
    slices: Vec<u64>,
    group: Vec<u64>,
    waiter_thread: Vec<u64>,
}

#[derive(Serialize)]
struct SpanLane {
    name: &'static str,
    /// Whether its spans have a length that means something.
    lasts: bool,
    time: Vec<u64>,
}

#[derive(Serialize)]
struct Marker {
    time: u64,
    name: String,
}

impl PageData {
    pub fn new(
        mut collector: Collector,
        Analysis {
            tables, summary, ..
        }: &Analysis,
    ) -> Self {
        for recording in &summary.recordings {
            collector.cover(recording.header.start_ns, recording.start, recording.end);
        }
        let Collector {
            axis,
            ids,
            cubes,
            sample,
            longest_of_slice,
            longest_of_group,
            longest_of_thread,
            spans,
            mut markers,
            omitted_markers,
            ..
        } = collector;
        let waits = listed(
            sample,
            [&longest_of_slice, &longest_of_group, &longest_of_thread],
        );
        let is_whole = waits.iter().filter(|(_, ns)| ns.is_some()).count() as u64 == summary.waits;
        let cubes = if is_whole { Vec::new() } else { cubes.finish() };
        let catalog = Catalog::new(&ids, &weights_of(&waits, &cubes), tables);

        let (start, duration) = axis.extent();
        let slices = axis.slices();
        let omitted = |dimension, longest: &Longest| {
            let of_id = |id: Option<u64>| id.map_or(duration, |id| longest.omitted_ns(id));
            catalog.ids(dimension).map(of_id).collect()
        };
        let span_lanes = [SpanKind::Gc, SpanKind::Safepoint, SpanKind::Lost].map(|kind| SpanLane {
            name: wording::span_title(kind),
            lasts: kind != SpanKind::Lost,
            time: slices
                .clone()
                .map(|slice| spans.get(&(kind, slice)).copied().unwrap_or(0))
                .collect(),
        });
        markers.sort();
        Self {
            start,
            duration,
            blocked: summary.blocked_ns,
            slice_length: axis.slice_ns(),
            slices: slices.clone().count(),
            hand_off: Blame::HAND_OFF,
            waits: WaitColumns::new(&waits, start, &catalog),
            omitted: (!is_whole).then(|| Omitted {
                slices: slices
                    .clone()
                    .map(|slice| longest_of_slice.omitted_ns(slice.into()))
                    .collect(),
                group: omitted(Dimension::Group, &longest_of_group),
                waiter_thread: omitted(Dimension::WaiterThread, &longest_of_thread),
            }),
            cubes: cubes
                .into_iter()
                .map(|cube| CubeColumns::new(cube, &slices, &catalog))
                .collect(),
            bins: &BINS,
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

    /// The number of waits that the page has, unless it has all.
    pub fn sampled_waits(&self) -> Option<u64> {
        self.omitted.as_ref().map(|_| self.waits.count())
    }

    /// As gzipped JSON in base64.
    pub fn encode(&self) -> io::Result<String> {
        let text = EncoderStringWriter::new(&BASE64_STANDARD);
        let mut json = BufWriter::new(GzEncoder::new(text, COMPRESSION));
        serde_json::to_writer(&mut json, self)?;
        Ok(json.into_inner()?.finish()?.into_inner())
    }
}

/// The sample and the longest waits, each once, in the order of their start.
fn listed(sample: Sample, longest: [&Longest; 3]) -> Vec<Listed> {
    let sampled = sample
        .finish()
        .into_iter()
        .map(|(wait, ns)| (wait, Some(ns)));
    let long = longest.into_iter().flat_map(Longest::waits);
    let mut waits: Vec<Listed> = sampled
        .chain(long.map(|wait| (Rc::clone(wait), None)))
        .collect();
    waits.sort_unstable_by_key(|(wait, ns)| (wait.start, wait.number, ns.is_none()));
    waits.dedup_by_key(|(wait, _)| wait.number);
    waits
}

fn weights_of(waits: &[Listed], cubes: &[Cube]) -> Weights {
    let mut weights = Weights::default();
    for (wait, stands_for) in waits {
        let ns = stands_for.unwrap_or(wait.blocked_ns);
        for dimension in OF_WAITER {
            weights.add(dimension, wait.at.get(dimension), ns);
        }
        for part in &wait.parts {
            let share = (part.ns as f64 / wait.blocked_ns.max(1) as f64 * ns as f64) as u64;
            for dimension in OF_HOLDER {
                weights.add(dimension, wait.point_of(part).get(dimension), share);
            }
        }
    }
    // What the sample missed comes last.
    for cube in cubes {
        for ((at, _), _) in cube.cells() {
            for &dimension in cube.dimensions {
                weights.add(dimension, at.get(dimension), 0);
            }
        }
    }
    weights
}
