// The time axis that the chart and the lanes share: the trace cut into equal slices.

import { data } from "#page/data.js";
import { svg } from "#page/dom.js";
import { offset } from "#page/format.js";

/**
 * When a slice begins. The last slice is cut short by the end of the trace.
 * @param {number} slice
 */
export function sliceStart(slice) {
  return Math.min(slice * data.sliceLength, data.duration);
}

/** @param {number} time */
export function sliceAt(time) {
  return Math.max(0, Math.min(data.slices - 1, Math.floor(time / data.sliceLength)));
}

/** @param {Times} range */
export function rangeLabel({ from, to }) {
  return `${offset(from)} to ${offset(to)}`;
}

/**
 * A time's place across the axis, for CSS.
 * @param {number} time
 */
export function across(time) {
  return `${(100 * time) / data.duration}%`;
}

/**
 * Time in each slice as a multiple of the slice's length: the mean number of threads, say.
 * @param {number[]} series
 */
export function perSlice(series) {
  return series.map((time, slice) => time / Math.max(1, sliceStart(slice + 1) - sliceStart(slice)));
}

/**
 * A picture as wide as the axis, one unit high, that stretches to its box.
 * @param {Node[]} areas
 */
export function plot(areas) {
  const viewBox = `0 0 ${data.duration / data.sliceLength} 1`;
  return svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true }, ...areas);
}

/**
 * The area between a baseline and one level for each slice; 0 is the top of the plot.
 * @param {string} tone
 * @param {number} baseline
 * @param {number[]} levels
 */
export function stepArea(tone, baseline, levels) {
  const steps = levels.map((level) => `V${level.toFixed(3)}h1`).join("");
  return svg("path", { class: tone, d: `M0 ${baseline}${steps}V${baseline}z` });
}

/**
 * The least range around some time that can be selected: a sampled page knows only whole slices.
 * @param {Times} times
 */
export function slicesAround({ from, to }) {
  return data.omitted ? { from: sliceStart(sliceAt(from)), to: sliceStart(sliceAt(to) + 1) } : { from, to };
}
