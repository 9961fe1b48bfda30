// The longest single waits within the selection, with their holders.

import { LOCKS } from "#page/aspects.js";
import { causeOf, data, holderlessThreads, methodOf, placeOf, shortFrame } from "#page/data.js";
import { breakable, button, byId, el, refill } from "#page/dom.js";
import { duration, offset, share } from "#page/format.js";
import { layerOfSite, swatch } from "#page/palette.js";
import { eachWait, partsOf } from "#page/query.js";
import { column, parts, waits } from "#page/rows.js";
import { sliceAt, slicesAround } from "#page/slices.js";
import { change, choosing, follow, selectRange, selection } from "#page/view.js";

const LONGEST_ROWS = 10;
const HOLDERS = 3;

/** @typedef {{wait: number, time: number}} Listed A wait, and how much of it is selected. */

/**
 * @param {number} site
 * @param {string} who
 */
function whereAndWho(site, who) {
  const title = `${data.frames[methodOf(site)]} ${placeOf(site)}`;
  return [breakable(shortFrame(causeOf(site)), { title }), " ", el("small", {}, breakable(who))];
}

/**
 * The holders that had the largest shares of a wait.
 * @param {Listed} listed
 * @param {Filter} filter
 */
function holdersOf({ wait, time: whole }, filter) {
  /** @type {Map<number, {site: number, threads: Set<number>, time: number}>} */
  const holders = new Map();
  for (const { part, time } of partsOf(wait, filter)) {
    const site = column(parts, "holder")[part];
    const holder = holders.get(causeOf(site)) ?? { site, threads: new Set(), time: 0 };
    holders.set(causeOf(site), holder);
    holder.threads.add(column(parts, "holderThread")[part]);
    holder.time += time;
  }
  return [...holders.values()]
    .sort((a, b) => b.time - a.time)
    .filter(({ time }, rank) => rank === 0 || (rank < HOLDERS && time >= whole / 100))
    .map(({ site, threads: [first, ...others], time }) => {
      const who =
        others.length > 0 ? "several threads" : holderlessThreads.has(first) ? "" : data.threads[first];
      return el("div", {}, swatch(layerOfSite[site]), `${share(time, whole)} `, ...whereAndWho(site, who));
    });
}

/**
 * @param {Listed} listed
 * @param {Filter} filter
 */
function waitRow(listed, filter) {
  const { wait, time } = listed;
  const idOf = (/** @type {Dimension} */ dimension) => column(parts, dimension)[waits.firstPart[wait]];
  const [from, to] = [waits.start[wait], waits.end[wait]];
  const began = button(
    { class: "link", title: "Select the time of this wait", "data-key": `time ${wait}` },
    () => selectRange(slicesAround({ from, to })),
    offset(from),
  );
  const lock = LOCKS.keyOf(idOf("group"));
  const lockLink = button(
    { class: "link name", title: "Select this lock", "data-key": `lock ${wait}` },
    () => change(choosing([LOCKS, lock])),
    breakable(lock),
  );
  const notes = [
    Math.round(time) < waits.blocked[wait] ? ` of ${duration(waits.blocked[wait])}` : "",
    data.waits.open[wait] ? " still waiting" : "",
  ];
  return el(
    "tr",
    { "data-ns": Math.round(time) },
    el("td", { class: "sum" }, el("b", {}, duration(time)), ...notes.map((note) => el("small", {}, note))),
    el("td", { class: "sum", "data-title": "from" }, began),
    el("td", { "data-title": "Lock" }, lockLink),
    el(
      "td",
      { "data-title": "Waiter" },
      el("div", {}, ...whereAndWho(idOf("waiter"), data.threads[idOf("waiterThread")])),
    ),
    el("td", { "data-title": "Holders" }, el("div", {}, ...holdersOf(listed, filter))),
  );
}

/**
 * How much of the selection a wait can have that the page lacks.
 * @param {Filter} filter
 */
function longestOmitted({ range, tests }) {
  const { omitted } = data;
  if (!omitted) return 0;
  const { from, to } = range ?? { from: 0, to: data.duration };
  const longest = (/** @type {number[]} */ times) => times.reduce((a, b) => Math.max(a, b), 0);
  const bounds = tests.flatMap(({ dimension, mask }) =>
    dimension === "group" || dimension === "waiterThread"
      ? [longest(omitted[dimension].filter((_, id) => mask[id]))]
      : [],
  );
  return Math.min(to - from, longest(omitted.slices.slice(sliceAt(from), sliceAt(to - 1) + 1)), ...bounds);
}

function drawLongest() {
  const filter = selection();
  /** @type {Listed[]} */
  const longest = [];
  eachWait(filter, (wait, time) => {
    if (time <= (longest[LONGEST_ROWS - 1]?.time ?? 0)) return;
    longest.push({ wait, time });
    longest.sort((a, b) => b.time - a.time).splice(LONGEST_ROWS);
  });
  const rows = longest.map((listed) => waitRow(listed, filter));
  const omitted = longestOmitted(filter);
  const isComplete = omitted <= Math.round(longest[LONGEST_ROWS - 1]?.time ?? 0);
  const none = el("tr", {}, el("td", { class: "empty", colspan: 5 }, "No wait matches the selection."));
  refill(byId("longest"), rows.length === 0 && isComplete ? [none] : rows);
  byId("longest-note").textContent = isComplete
    ? ""
    : `Waits of up to ${duration(omitted)} may be missing here. “evtrace report --worst” has all.`;
}

export function mountLongest() {
  follow(drawLongest);
}
