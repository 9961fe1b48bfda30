// The list of locks, and the histogram of waits for the chosen one or for all.

import { data } from "#page/data.js";
import { button, byId, el, emptyNote, refill } from "#page/dom.js";
import { count, counted, duration } from "#page/format.js";
import { blameBar } from "#page/palette.js";
import { blockedRows, ranked, sumsOf, totalOf } from "#page/query.js";
import { follow, isChosen, selection, selectionBesides, toggle } from "#page/selection.js";
import { withTooltip } from "#page/tooltip.js";

const LISTED_LOCKS = 30;
const LEAST_BINS = 10;
const BIN_LABELS = 7;

function drawLockList() {
  const locks = ranked(blockedRows(["lock", "holder"], selectionBesides("lock")), ({ at }) => at.lock);
  const entries = locks.slice(0, LISTED_LOCKS).map(({ key, sum, rows }) => {
    const choice = { label: data.locks[key], ids: new Set([key]) };
    return button(
      { "data-key": key, "aria-pressed": isChosen("lock", choice.ids), title: choice.label },
      () => toggle("lock", choice),
      el("span", { class: "clip" }, choice.label),
      el("span", { class: "sum" }, duration(sum)),
      blameBar(rows, locks[0].sum),
    );
  });
  const rest = locks.slice(LISTED_LOCKS);
  if (rest.length > 0)
    entries.push(emptyNote(`${count(rest.length)} more, with ${duration(totalOf(rest))} in all.`));
  refill(byId("lock-list"), entries.length > 0 ? entries : [emptyNote("No lock matches the selection.")]);
}

/** @param {number} bin */
function binLabel(bin) {
  const next = data.bins[bin + 1];
  return `${duration(data.bins[bin])} ${next === undefined ? "or more" : `to ${duration(next)}`}`;
}

function drawHistogram() {
  const bins = ranked(sumsOf(data.histogram, selection), ({ at }) => at.bin);
  const lock = selection.choices.get("lock")?.label ?? "all locks";
  const title = byId("histogram-title");
  title.textContent = `${counted(totalOf(bins), "wait")} for ${lock}`;
  title.dataset.waits = String(totalOf(bins));
  byId("histogram-note").hidden = selectionBesides("lock").choices.size === 0;
  if (bins.length === 0) return byId("histogram").replaceChildren(emptyNote("No wait ended in this range."));

  const used = bins.map(({ key }) => key);
  const padding = Math.max(0, LEAST_BINS - (Math.max(...used) - Math.min(...used) + 1)) >> 1;
  const first = Math.max(0, Math.min(...used) - padding);
  const length = Math.min(data.bins.length, Math.max(...used) + padding + 1) - first;
  const columns = Array.from({ length }, (_, index) => {
    const bin = first + index;
    const waits = bins.find(({ key }) => key === bin)?.sum ?? 0;
    const text = `${binLabel(bin)}: ${counted(waits, "wait")}`;
    const bar = el("i", { style: `height:${(100 * waits) / bins[0].sum}%` }, el("b", {}, count(waits)));
    const isLabelled = index % Math.ceil(length / BIN_LABELS) === 0;
    const column = el(
      "div",
      { role: "img", "aria-label": text, "data-waits": waits },
      ...(waits > 0 ? [bar] : []),
      el("span", {}, isLabelled ? duration(data.bins[bin]).replace(/\.0+/, "") : ""),
    );
    return withTooltip(column, () => [text]);
  });
  byId("histogram").replaceChildren(...columns);
}

export function mountLocks() {
  follow(drawLockList);
  follow(drawHistogram);
}
