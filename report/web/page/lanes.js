// A lane for each thread, under lanes for the JVM's pauses and the user's markers.

import { aspectNamed } from "#page/aspects.js";
import { data, holderlessThreads } from "#page/data.js";
import { breakable, button, byId, el, keepOneTabStop, onKey, refill } from "#page/dom.js";
import { blockedTime, count, duration } from "#page/format.js";
import { blockedBy, seriesBy, sumOf } from "#page/query.js";
import { across, perSlice, plot, sliceStart, stepArea } from "#page/slices.js";
import { follow, isChosen, selectRange, selection, toggle, view } from "#page/view.js";

const FIRST_LANES = 10;
const MORE_LANES = 50;
/** The least height of a bar, as a share of the most, so that a brief event shows. */
const VISIBLE = 0.12;

/** What a thread caused points up, and what it waited points down. */
const SIDES = [
  { verb: "caused", aspect: aspectNamed("holder-thread"), direction: -1 },
  { verb: "waited", aspect: aspectNamed("waiter-thread"), direction: 1 },
];

let laneLimit = FIRST_LANES;
/** @type {number[]} */
let shownThreads = [];
/** @type {{series: number[][], exact: boolean}[]} By side, and then by lane. */
let shownSeries = [];

/**
 * @param {number} value
 * @param {number} most
 */
function barHeight(value, most) {
  return value > 0 ? Math.min(1, Math.max(VISIBLE, value / most)) : 0;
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
function spanLane({ name, lasts, time }) {
  const { from, to } = view.range ?? { from: 0, to: data.duration };
  const fullness = perSlice(time);
  const within = fullness.map(
    (part, slice) =>
      part * Math.max(0, Math.min(to, sliceStart(slice + 1)) - Math.max(from, sliceStart(slice))),
  );
  const levels = fullness.map((part) => 1 - (lasts ? barHeight(part, 1) : Math.sign(part)));
  const head = [breakable(name), el("span", { class: "sum" }, lasts ? duration(sumOf(within)) : "")];
  return lane(head, [plot([stepArea(lasts ? "tone-vm" : "tone-lost", 1, levels)])]);
}

/** Each marker selects the time up to the next one. */
function markerLane() {
  const flags = data.markers.map(({ time, name }, index) => {
    const to = data.markers.find((next) => next.time > time)?.time ?? data.duration;
    const style = `left:${across(time)};max-width:${across(to - time)}`;
    const attributes = { class: "marker clip", style, title: name, tabindex: index === 0 ? 0 : -1 };
    const flag = button(attributes, () => selectRange({ from: time, to }), name);
    flag.addEventListener("keydown", (event) =>
      onKey(event, {
        ArrowLeft: () => flags[index - 1]?.focus(),
        ArrowRight: () => flags[index + 1]?.focus(),
      }),
    );
    return flag;
  });
  const omitted = data.omittedMarkers > 0 ? ` (${count(data.omittedMarkers)} not shown)` : "";
  return lane([breakable(`Markers${omitted}`)], flags);
}

/**
 * A thread's sum as a holder or as a waiter, which chooses the thread in that role.
 * @param {(typeof SIDES)[number]} side
 * @param {number} thread
 * @param {Amount | undefined} amount
 */
function roleButton({ verb, aspect }, thread, amount) {
  const name = data.threads[thread];
  const attributes = {
    class: `sum ${verb}`,
    "data-key": `${verb} ${thread}`,
    "data-ns": Math.round(amount?.sum ?? 0),
    "aria-pressed": isChosen(aspect, name),
    "aria-label": `${name} ${verb} ${amount ? blockedTime(amount) : "nothing"}`,
    disabled: amount ? undefined : true,
  };
  return button(attributes, () => toggle(aspect, name), amount ? blockedTime(amount) : "–");
}

function drawLanes() {
  const amounts = SIDES.map(({ aspect: { dimension } }) => {
    const ranked = blockedBy(dimension, selection(dimension), (id) => id);
    return new Map(ranked.map((amount) => [amount.key, amount]));
  });
  const most = (/** @type {number} */ id) => Math.max(...amounts.map((side) => side.get(id)?.sum ?? 0));
  const threads = [...new Set(amounts.flatMap((side) => [...side.keys()]))]
    .filter((id) => !holderlessThreads.has(id))
    .sort((a, b) => most(b) - most(a));
  shownThreads = threads.slice(0, laneLimit);
  const laneOf = new Map(shownThreads.map((id, index) => [id, index]));
  shownSeries = SIDES.map(({ aspect: { dimension } }) =>
    seriesBy(dimension, selection(dimension), laneOf.size, (id) => laneOf.get(id) ?? -1),
  );
  const peaks = shownSeries.map(({ series }) => Math.max(...series.map((one) => Math.max(...perSlice(one)))));

  const lanes = shownThreads.map((id, index) => {
    const areas = SIDES.map(({ verb, direction }, side) => {
      const heights = perSlice(shownSeries[side].series[index]).map((level) => barHeight(level, peaks[side]));
      return stepArea(
        `tone-${verb}`,
        0.5,
        heights.map((height) => 0.5 + (direction * height) / 2),
      );
    });
    const sums = SIDES.map((side, number) => roleButton(side, id, amounts[number].get(id)));
    return lane([breakable(data.threads[id]), ...sums], [plot(areas)], id);
  });
  refill(byId("vm-lanes"), data.spans.map(spanLane));
  refill(byId("lanes"), lanes);
  const more = byId("more-lanes");
  more.hidden = shownThreads.length === threads.length;
  more.textContent = `Show more threads (${count(threads.length - shownThreads.length)} left)`;
}

/**
 * Tooltip lines for what a thread and the JVM did in a slice.
 * @param {number} slice
 * @param {number} [thread]
 */
export function lanesAt(slice, thread = -1) {
  const lines = data.spans
    .filter(({ time }) => time[slice] > 0)
    .map(({ name, lasts, time }) => (lasts ? `${name}: ${duration(time[slice])}` : name));
  const index = shownThreads.indexOf(thread);
  if (index >= 0) {
    const [caused, waited] = shownSeries.map(({ series, exact }) =>
      blockedTime({ sum: series[index][slice], exact }),
    );
    lines.push(`${data.threads[thread]} caused ${caused} and waited ${waited}`);
  }
  return lines.map((line) => el("div", {}, line));
}

export function mountLanes() {
  if (data.markers.length > 0) byId("marker-lane").append(markerLane());
  keepOneTabStop(byId("marker-lane"));
  byId("more-lanes").addEventListener("click", () => {
    const firstNew = shownThreads.length;
    laneLimit += MORE_LANES;
    drawLanes();
    const next = byId("lanes").children[firstNew].querySelector("button:enabled");
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  });
  follow(drawLanes);
}
