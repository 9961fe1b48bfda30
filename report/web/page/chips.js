// The bar that says what is selected, and takes each part of it back.

import { data } from "#page/data.js";
import { button, byId, el } from "#page/dom.js";
import { duration, share } from "#page/format.js";
import { blockedRows, totalOf } from "#page/query.js";
import { choose, clearSelection, follow, selectRange, selection } from "#page/selection.js";
import { rangeLabel } from "#page/slices.js";

/** @type {Partial<Record<Dimension, string>>} */
const CHIP_TITLES = {
  class: "Locks",
  lock: "Lock",
  holder: "Holder",
  holderThread: "Holder thread",
  waiter: "Waiter",
  waiterThread: "Waiter thread",
};

/**
 * @param {string} title
 * @param {string} label
 * @param {() => void} remove
 */
function chip(title, label, remove) {
  const removeAndKeepFocus = () => {
    remove();
    byId("selection").focus({ preventScroll: true });
  };
  return button(
    { class: "chip", title: label, "aria-label": `Remove ${title}: ${label}` },
    removeAndKeepFocus,
    el("b", {}, title),
    el("span", { class: "clip" }, label),
    "×",
  );
}

function drawChips() {
  const chips = [...selection.choices].map(([dimension, { label }]) =>
    chip(CHIP_TITLES[dimension] ?? dimension, label, () => choose(dimension, null)),
  );
  if (selection.range) chips.unshift(chip("Time", rangeLabel(selection.range), () => selectRange(null)));
  byId("chips").replaceChildren(...chips);

  const selected = totalOf(blockedRows([], selection));
  const total = byId("selected");
  total.dataset.ns = String(selected);
  total.replaceChildren(
    el("b", {}, duration(selected)),
    chips.length > 0 ? ` blocked, ${share(selected, data.blocked)} of all` : " blocked in all",
  );
  byId("clear").hidden = chips.length === 0;
  byId("selection-hint").hidden = chips.length > 0;
}

export function mountChips() {
  byId("clear").addEventListener("click", clearSelection);
  document.addEventListener("keydown", (event) => {
    // In a search field, Escape empties the field.
    if (event.key === "Escape" && !(event.target instanceof HTMLInputElement)) clearSelection();
  });
  follow(drawChips);
}
