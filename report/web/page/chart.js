// Blocked time over time, stacked by holder.

import { CAUSE, LESSER_HOLDERS } from "#page/aspects.js";
import { data, shortFrame } from "#page/data.js";
import { breakable, button, byId, el, refill } from "#page/dom.js";
import { blockedTime, count, offset, roundStep } from "#page/format.js";
import { LAYERS, OTHER_LAYER, layerOfSite, swatch } from "#page/palette.js";
import { blockedBy, seriesBy } from "#page/query.js";
import { across, perSlice, plot, stepArea } from "#page/slices.js";
import { follow, isChosen, selection, toggle } from "#page/view.js";

/** The room that a label of the axis needs. */
const TICK_PIXELS = 80;

/** @type {{series: number[][], exact: boolean}} By layer. */
let shown = { series: [], exact: true };

/** @param {number} layer */
function layerName(layer) {
  return layer === OTHER_LAYER ? LESSER_HOLDERS.describe("") : shortFrame(LAYERS[layer].frame);
}

function drawChart() {
  shown = seriesBy("holder", selection(), LAYERS.length, (site) => layerOfSite[site]);
  let reached = new Array(data.slices).fill(0);
  const tops = shown.series.map(
    (series) => (reached = perSlice(series).map((threads, slice) => reached[slice] + threads)),
  );
  const step = roundStep(Math.max(...reached, 0.001) / 4);
  const steps = Math.max(1, Math.ceil(Math.max(...reached) / step - 1e-9));
  // Each area reaches down to the axis, and the lower layers are painted over it.
  const areas = tops.map((top, layer) => {
    const levels = top.map((threads) => 1 - threads / (steps * step));
    return stepArea(LAYERS[layer].tone, 1, levels);
  });
  const grid = Array.from({ length: steps + 1 }, (_, line) =>
    el(
      "div",
      { class: "grid", style: `bottom:${(100 * line) / steps}%` },
      el("span", {}, count(line * step)),
    ),
  );
  byId("chart").replaceChildren(...grid, plot(areas.reverse()));
}

function drawLegend() {
  const layers = blockedBy("holder", selection("holder"), (site) => layerOfSite[site]);
  const entries = layers
    .sort((a, b) => a.key - b.key)
    .map((amount) => {
      const layer = amount.key;
      const name = data.frames[LAYERS[layer].frame];
      const [chooser, key] = layer === OTHER_LAYER ? [LESSER_HOLDERS, "yes"] : [CAUSE, name];
      return button(
        { "data-key": layer, "data-ns": Math.round(amount.sum), "aria-pressed": isChosen(chooser, key) },
        () => toggle(chooser, key),
        swatch(layer),
        breakable(layerName(layer), { title: name }),
        el("span", { class: "sum muted" }, blockedTime(amount)),
      );
    });
  refill(byId("legend"), entries);
}

function drawAxis() {
  const step = roundStep((data.duration * TICK_PIXELS) / Math.max(TICK_PIXELS, byId("axis").clientWidth));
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
  return shown.series.flatMap((series, layer) => {
    const time = el("b", {}, blockedTime({ sum: series[slice], exact: shown.exact }));
    return series[slice] > 0 ? [el("div", {}, swatch(layer), `${layerName(layer)}: `, time)] : [];
  });
}

export function mountChart() {
  new ResizeObserver(drawAxis).observe(byId("axis"));
  follow(drawChart);
  follow(drawLegend);
}
