// The list of locks, and the histogram of the selected waits.

import { LOCKS } from "#page/aspects.js";
import { data } from "#page/data.js";
import { breakable, button, byId, el, emptyNote, refill } from "#page/dom.js";
import { about, blockedTime, count, counted, duration } from "#page/format.js";
import { blameBars } from "#page/palette.js";
import { blockedBy, sumOf, waitsByBin } from "#page/query.js";
import { withTooltip } from "#page/tooltip.js";
import { follow, isChosen, selection, toggle } from "#page/view.js";

const FIRST_LOCKS = 6;
const MORE_LOCKS = 50;
const LEAST_BINS = 8;
const BIN_LABELS = 5;

let lockLimit = FIRST_LOCKS;

function drawLockList() {
  const filter = selection("group");
  const locks = blockedBy("group", filter, LOCKS.keyOf);
  const barOf = blameBars("group", filter);
  const isListed = (/** @type {{key: string}} */ { key }, /** @type {number} */ rank) =>
    rank < lockLimit || isChosen(LOCKS, key);
  const entries = locks.filter(isListed).map((lock) => {
    const instances = data.groups[lock.id].locks;
    return button(
      { "data-key": lock.key, "data-ns": Math.round(lock.sum), "aria-pressed": isChosen(LOCKS, lock.key) },
      () => toggle(LOCKS, lock.key),
      el(
        "span",
        {},
        breakable(lock.key),
        el("small", {}, instances > 1 ? ` (${counted(instances, "lock")})` : ""),
      ),
      el("span", { class: "sum" }, blockedTime(lock)),
      barOf(lock.ids, lock.sum / locks[0].sum),
    );
  });
  const rest = locks.filter((lock, rank) => !isListed(lock, rank));
  if (rest.length > 0) {
    const showMore = () => {
      lockLimit += MORE_LOCKS;
      drawLockList();
    };
    const time = blockedTime({ ...rest[0], sum: sumOf(rest.map(({ sum }) => sum)) });
    // It has the key of the first lock that it hides, which so inherits the focus.
    const attributes = { class: "link", "data-key": rest[0].key };
    entries.push(
      button(
        attributes,
        showMore,
        el("span", {}, `${count(rest.length)} more…`),
        el("span", { class: "sum" }, time),
      ),
    );
  }
  refill(byId("lock-list"), entries.length > 0 ? entries : [emptyNote("No lock matches the selection.")]);
}

/** @param {number} bin */
function binLabel(bin) {
  const next = data.bins[bin + 1];
  return `${duration(data.bins[bin])} ${next === undefined ? "or more" : `to ${duration(next)}`}`;
}

function drawHistogram() {
  const { counts, exact } = waitsByBin(selection());
  const title = byId("histogram-title");
  title.textContent = `${about(exact)}${counted(sumOf(counts), "wait")}`;
  title.dataset.waits = String(sumOf(counts));
  const [least, most] = [counts.findIndex(Boolean), counts.findLastIndex(Boolean)];
  if (least < 0) return byId("histogram").replaceChildren(emptyNote("No wait matches the selection."));

  const padding = Math.max(0, LEAST_BINS - (most - least + 1)) >> 1;
  const first = Math.max(0, least - padding);
  const shown = counts.slice(first, most + padding + 1);
  const columns = shown.map((waits, index) => {
    const text = `${binLabel(first + index)}: ${about(exact)}${counted(waits, "wait")}`;
    const figure = waits.toLocaleString("en-US", { notation: "compact" });
    const bar = el("i", { style: `height:${(100 * waits) / Math.max(...shown)}%` }, el("b", {}, figure));
    const isLabelled = index % Math.ceil(shown.length / BIN_LABELS) === 0;
    const column = el(
      "div",
      { role: "img", "aria-label": text, "data-waits": waits },
      ...(waits > 0 ? [bar] : []),
      el("span", {}, isLabelled ? duration(data.bins[first + index]).replace(/\.0+/, "") : ""),
    );
    return withTooltip(column, () => [text]);
  });
  byId("histogram").replaceChildren(...columns);
}

export function mountLocks() {
  follow(drawLockList);
  follow(drawHistogram);
}
