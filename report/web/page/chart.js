// Blocked time over time, stacked by holder.

import { OTHER, data, shortFrame } from "#page/data.js";
import { button, byId, el, refill } from "#page/dom.js";
import { count, duration, offset, roundStep } from "#page/format.js";
import { LAYERS, layerOf, swatch, toneOf } from "#page/palette.js";
import { seriesBy } from "#page/query.js";
import { follow, isChosen, selection, selectionBesides, toggle } from "#page/selection.js";
import { across, perSlice, plot, stepArea } from "#page/slices.js";

const TICKS = 10;

/** @type {Map<number, number[]>} */
let shownLayers = new Map();

/** @param {number} layer */
function layerName(layer) {
  return layer === OTHER ? "other holders" : shortFrame(layer);
}

function drawChart() {
  shownLayers = seriesBy("holder", selection, layerOf);
  let reached = new Array(data.slices).fill(0);
  const stacked = LAYERS.flatMap((layer) => {
    const series = shownLayers.get(layer);
    if (!series) return [];
    reached = perSlice(series).map((threads, slice) => reached[slice] + threads);
    return [{ layer, tops: reached }];
  });
  const step = roundStep(Math.max(...reached, 0.001) / 4);
  const steps = Math.max(1, Math.ceil(Math.max(...reached) / step - 1e-9));
  // Each area reaches down to the axis, and the lower layers are painted over it.
  const areas = stacked.reverse().map(({ layer, tops }) => {
    const levels = tops.map((threads) => 1 - threads / (steps * step));
    return stepArea(toneOf(layer), 1, levels);
  });
  const grid = Array.from({ length: steps + 1 }, (_, line) =>
    el(
      "div",
      { class: "grid", style: `bottom:${(100 * line) / steps}%` },
      el("span", {}, count(line * step)),
    ),
  );
  byId("chart").replaceChildren(...grid, plot(areas));
}

function drawLegend() {
  const present = seriesBy("holder", selectionBesides("holder"), layerOf);
  const entries = LAYERS.filter((layer) => present.has(layer)).map((layer) => {
    const ids = new Set([...data.sites.keys()].filter((site) => layerOf(site) === layer));
    return button(
      { "data-key": layer, "aria-pressed": isChosen("holder", ids), title: data.frames[layer] },
      () => toggle("holder", { label: layerName(layer), ids }),
      swatch(layer),
      el("span", { class: "clip" }, layerName(layer)),
    );
  });
  refill(byId("legend"), entries);
}

function drawAxis() {
  const step = roundStep(data.duration / TICKS);
  const ticks = [];
  // The last label needs room to the right of its tick.
  for (let time = (step - (data.start % step)) % step; time < data.duration - step / 2; time += step) {
    ticks.push(el("span", { style: `left:${across(time)}` }, offset(time)));
  }
  byId("axis").replaceChildren(...ticks);
}

/**
 * Tooltip lines for who caused the blocked time in a slice.
 * @param {number} slice
 */
export function holdersAt(slice) {
  return LAYERS.flatMap((layer) => {
    const time = shownLayers.get(layer)?.[slice];
    return time ? [el("div", {}, swatch(layer), `${layerName(layer)}: `, el("b", {}, duration(time)))] : [];
  });
}

export function mountChart() {
  drawAxis();
  follow(drawChart);
  follow(drawLegend);
}
