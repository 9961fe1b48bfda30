// The longest single waits within the selection, with their holders.

import { data, isNamed, methodOf, placeOf, shortFrame } from "#page/data.js";
import { button, byId, el, refill } from "#page/dom.js";
import { duration, offset, share } from "#page/format.js";
import { swatch } from "#page/palette.js";
import { isAdmitted } from "#page/query.js";
import { follow, selectRange, selection } from "#page/selection.js";
import { sliceAt } from "#page/slices.js";

const LONGEST_ROWS = 10;

/** @param {Wait} wait */
function slicesOf({ start, length }) {
  return { from: sliceAt(start), to: sliceAt(start + length) + 1 };
}

/** @param {Wait} wait */
function isSelected(wait) {
  const { from, to } = slicesOf(wait);
  const { range } = selection;
  const overlaps = !range || (from < range.to && to > range.from);
  return overlaps && wait.parts.some((part) => isAdmitted({ ...wait, ...part }, selection));
}

/**
 * @param {number} site
 * @param {number} thread
 */
function whereAndWho(site, thread) {
  const title = `${data.frames[methodOf(site)]} ${placeOf(site)}`;
  const who = isNamed(thread) ? ` ${data.threads[thread]}` : "";
  return [el("span", { title }, shortFrame(methodOf(site))), el("small", {}, who)];
}

/** @param {Wait} wait */
function waitRow(wait) {
  const notable = wait.parts.filter((part, rank) => rank === 0 || part.length >= wait.length / 100);
  const holders = notable.map(({ holder, holderThread, length }) =>
    el(
      "div",
      { class: "clip" },
      swatch(methodOf(holder)),
      `${share(length, wait.length)} `,
      ...whereAndWho(holder, holderThread),
    ),
  );
  const began = button(
    { class: "link", title: "Select the time of this wait", "data-key": data.longest.indexOf(wait) },
    () => selectRange(slicesOf(wait)),
    offset(wait.start),
  );
  return el(
    "tr",
    { "data-ns": wait.length },
    el("td", { class: "sum" }, el("b", {}, duration(wait.length)), wait.open ? el("small", {}, " open") : ""),
    el("td", { class: "sum" }, began),
    el("td", { class: "clip", title: data.locks[wait.lock] }, data.locks[wait.lock]),
    el("td", { class: "clip" }, ...whereAndWho(wait.waiter, wait.waiterThread)),
    el("td", {}, el("div", { class: "holders" }, ...holders)),
  );
}

function drawLongest() {
  const rows = data.longest.filter(isSelected).slice(0, LONGEST_ROWS).map(waitRow);
  const none = el("td", { class: "empty", colspan: 5 }, "None of the longest waits matches the selection.");
  refill(byId("longest"), rows.length > 0 ? rows : [el("tr", {}, none)]);
}

export function mountLongest() {
  follow(drawLongest);
}
