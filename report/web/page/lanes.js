// A lane for each thread, under lanes for the JVM's pauses and the user's markers.

import { data, isNamed, OTHER } from "#page/data.js";
import { button, byId, el, refill } from "#page/dom.js";
import { count, duration } from "#page/format.js";
import { seriesBy } from "#page/query.js";
import { follow, isChosen, selection, selectionBesides, selectRange, toggle } from "#page/selection.js";
import { across, perSlice, plot, sliceAt, stepArea } from "#page/slices.js";

const FIRST_LANES = 10;
const MORE_LANES = 50;
/** The least height of a bar, as a share of the most, so that a brief event shows. */
const VISIBLE = 0.12;

let laneLimit = FIRST_LANES;

/** @type {Map<number, {caused: number[], waited: number[]}>} */
let threadLanes = new Map();

/**
 * @param {number} value
 * @param {number} most
 */
function barHeight(value, most) {
  return value > 0 ? Math.min(1, Math.max(VISIBLE, value / most)) : 0;
}

/** @param {number[]} series */
function sumInRange(series) {
  return series.slice(selection.range?.from, selection.range?.to).reduce((sum, time) => sum + time, 0);
}

/**
 * @param {Node[]} head
 * @param {Node[]} track
 * @param {number} [thread]
 */
function lane(head, track, thread) {
  return el(
    "div",
    { class: "lane", "data-thread": thread },
    el("div", { class: "head" }, ...head),
    el("div", { class: "track" }, ...track),
  );
}

/** @param {PageData["spans"][number]} span */
function spanLane({ name, time }) {
  const levels = perSlice(time).map((part) => 1 - barHeight(part, 1));
  const head = [
    el("span", { class: "clip" }, name),
    el("span", { class: "sum" }, duration(sumInRange(time))),
  ];
  return lane(head, [plot([stepArea("tone-vm", 1, levels)])]);
}

/** Each marker selects the time up to the next one. */
function markerLane() {
  const flags = data.markers.map(({ time, name }, index) => {
    const next = data.markers[index + 1]?.time;
    const from = sliceAt(time);
    const to = next === undefined ? data.slices : Math.max(from + 1, sliceAt(next));
    const style = `left:${across(time)};max-width:${across((next ?? data.duration) - time)}`;
    const attributes = { class: "marker clip", style, title: name, "data-key": `marker ${index}` };
    return button(attributes, () => selectRange({ from, to }), name);
  });
  const omitted = data.omittedMarkers > 0 ? ` (${count(data.omittedMarkers)} not shown)` : "";
  return lane([el("span", { class: "clip" }, `Markers${omitted}`)], flags);
}

/**
 * A thread's sum as a holder or as a waiter, which chooses the thread in that role.
 * @param {"holderThread" | "waiterThread"} role
 * @param {number} thread
 * @param {number} sum
 */
function roleButton(role, thread, sum) {
  const choice = { label: data.threads[thread], ids: new Set([thread]) };
  const verb = role === "holderThread" ? "caused" : "waited";
  const attributes = {
    class: `sum ${verb}`,
    "data-key": `${role} ${thread}`,
    "aria-pressed": isChosen(role, choice.ids),
    "aria-label": `${choice.label} ${verb} ${duration(sum)}`,
    disabled: sum > 0 ? undefined : true,
  };
  return button(attributes, () => toggle(role, choice), sum > 0 ? duration(sum) : "–");
}

function gatherLanes() {
  const caused = seriesBy("holderThread", selectionBesides("holderThread"));
  const waited = seriesBy("waiterThread", selectionBesides("waiterThread"));
  const none = new Array(data.slices).fill(0);
  const threads = [...caused.keys(), ...waited.keys()].filter((id) => isNamed(id) || id === OTHER);
  threadLanes = new Map(
    threads.map((id) => [id, { caused: caused.get(id) ?? none, waited: waited.get(id) ?? none }]),
  );
  return [...threadLanes]
    .map(([id, series]) => ({
      id,
      series,
      caused: sumInRange(series.caused),
      waited: sumInRange(series.waited),
    }))
    .filter((thread) => thread.caused + thread.waited > 0)
    .sort((a, b) => Math.max(b.caused, b.waited) - Math.max(a.caused, a.waited));
}

function drawLanes() {
  const threads = gatherLanes();
  const shown = threads.slice(0, laneLimit);
  const peak = (/** @type {"caused" | "waited"} */ side) =>
    Math.max(...shown.map(({ series }) => Math.max(...perSlice(series[side]))));
  const [mostCaused, mostWaited] = [peak("caused"), peak("waited")];
  const lanes = shown.map(({ id, series, caused, waited }) => {
    const above = perSlice(series.caused).map((level) => 0.5 - barHeight(level, mostCaused) / 2);
    const below = perSlice(series.waited).map((level) => 0.5 + barHeight(level, mostWaited) / 2);
    const head = [
      el("span", { class: "clip", title: data.threads[id] }, data.threads[id]),
      roleButton("holderThread", id, caused),
      roleButton("waiterThread", id, waited),
    ];
    return lane(head, [plot([stepArea("tone-caused", 0.5, above), stepArea("tone-waited", 0.5, below)])], id);
  });
  refill(byId("vm-lanes"), [...data.spans.map(spanLane), ...(data.markers.length > 0 ? [markerLane()] : [])]);
  refill(byId("lanes"), lanes);
  const more = byId("more-lanes");
  more.hidden = shown.length === threads.length;
  more.textContent = `Show more threads (${count(threads.length - shown.length)} left)`;
}

/**
 * Tooltip lines for what a thread and the JVM did in a slice.
 * @param {number} slice
 * @param {number} [thread]
 */
export function lanesAt(slice, thread) {
  const lines = data.spans
    .filter(({ time }) => time[slice] > 0)
    .map(({ name, time }) => `${name}: ${duration(time[slice])}`);
  const series = thread === undefined ? undefined : threadLanes.get(thread);
  if (thread !== undefined && series) {
    const [caused, waited] = [series.caused, series.waited].map((times) => duration(times[slice]));
    lines.push(`${data.threads[thread]} caused ${caused} and waited ${waited}`);
  }
  return lines.map((line) => el("div", {}, line));
}

export function mountLanes() {
  byId("more-lanes").addEventListener("click", () => {
    laneLimit += MORE_LANES;
    drawLanes();
  });
  follow(drawLanes);
  // At the top of the page no scrolling could make up for fewer lanes.
  byId("lanes").style.minHeight = `${byId("lanes").offsetHeight}px`;
}
