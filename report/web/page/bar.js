// The bar that always shows what narrows the view, and takes each part of it back.

import { BOXES } from "#page/aspects.js";
import { data, isHandOff } from "#page/data.js";
import { breakable, button, byId, el } from "#page/dom.js";
import { blockedTime, share } from "#page/format.js";
import { blocked } from "#page/query.js";
import { rangeLabel } from "#page/slices.js";
import { change, clearing, follow, selection, view } from "#page/view.js";

/** @param {import("#page/view.js").Changes} changes */
function changeAndKeepFocus(changes) {
  byId("selection").focus({ preventScroll: true });
  change(changes);
}

/**
 * @param {string} title
 * @param {string} label
 * @param {string[]} fields
 */
function chip(title, label, ...fields) {
  return button(
    { class: "chip", "aria-label": `Remove ${title}: ${label}` },
    () => changeAndKeepFocus(Object.fromEntries(fields.map((field) => [field, null]))),
    el("b", {}, title),
    breakable(label),
    "×",
  );
}

function chips() {
  const zooms = Object.values(BOXES).flatMap(({ title, dimension, describe }) => {
    const key = view.fields.get(`${dimension}-zoom`);
    return key === null ? [] : [chip(`${title} zoom`, describe(key), `${dimension}-zoom`)];
  });
  return [
    ...(view.range ? [chip("Time", rangeLabel(view.range), "from", "to")] : []),
    ...view.choices.map(({ chooser, key }) => chip(chooser.title, chooser.describe(key), chooser.name)),
    ...(view.handOffAside ? [chip("Hand-off", "set aside", "hand-off")] : []),
    ...(view.search ? [chip("Search", view.search, "search")] : []),
    ...zooms,
  ];
}

function drawBar() {
  const shown = chips();
  byId("chips").replaceChildren(...shown);
  const filter = selection();
  const selected = blocked(filter);
  const isAll = !filter.range && filter.tests.length === 0;
  byId("selected").dataset.ns = String(Math.round(selected.sum));
  byId("selected").replaceChildren(
    el("b", {}, blockedTime(selected)),
    isAll ? " blocked in all" : ` blocked, ${share(selected.sum, data.blocked)} of all`,
  );
  byId("selection").classList.toggle("narrowed", shown.length > 0);
  byId("clear").hidden = shown.length === 0;
  byId("selection-hint").hidden = shown.length > 0;
  byId("set-aside").hidden = view.handOffAside || !data.sites.some((_, site) => isHandOff(site));
}

export function mountBar() {
  byId("clear").addEventListener("click", () => changeAndKeepFocus(clearing()));
  byId("set-aside").addEventListener("click", () => changeAndKeepFocus({ "hand-off": "aside" }));
  document.addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape") return;
    const isTyping = target instanceof HTMLInputElement && target.type === "search" && target.value !== "";
    change(isTyping ? { search: null } : clearing());
  });
  // What is scrolled to, or gets the focus, must not end up under the bar.
  new ResizeObserver(() => {
    document.documentElement.style.scrollPaddingBlock = `${byId("selection").offsetHeight + 8}px`;
  }).observe(byId("selection"));
  follow(drawBar, "search", "holder-zoom", "waiter-zoom");
}
