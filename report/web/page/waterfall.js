// Shows one of the slowest spans, all of which the template has already written.

import { CAUSE } from "#page/aspects.js";
import { data } from "#page/data.js";
import { breakable, byId, onKey } from "#page/dom.js";
import { LAYERS, OTHER_LAYER, layerOfSite } from "#page/palette.js";
import { slicesAround } from "#page/slices.js";
import { change, clearing, follow, rangeFields, view } from "#page/view.js";

/** Gives each part that has a cause the colour which that has in the other panels. */
function colourParts() {
  const layers = new Map(layerOfSite.map((layer, site) => [CAUSE.keyOf(site), layer]));
  for (const row of byId("waterfalls").querySelectorAll("li")) {
    if (row.dataset.cause) row.classList.add(LAYERS[layers.get(row.dataset.cause) ?? OTHER_LAYER].tone);
  }
}

/** @param {HTMLElement} waterfall */
function linkToTime(waterfall) {
  const from = Number(waterfall.dataset.from) - data.start;
  const link = waterfall.querySelector("button");
  link?.removeAttribute("hidden");
  link?.addEventListener("click", () => {
    const range = slicesAround({ from, to: Math.min(data.duration, from + Number(waterfall.dataset.ns)) });
    change({ ...clearing(), ...rangeFields(range) });
    byId("chart").scrollIntoView({ block: "center" });
    byId("chart").focus({ preventScroll: true });
  });
}

export function mountWaterfalls() {
  const list = byId("span-list");
  const buttons = [...list.querySelectorAll("button")];
  const waterfalls = [...byId("waterfalls").querySelectorAll("article")];
  for (const name of byId("spans").querySelectorAll(".name")) {
    name.replaceChildren(breakable(name.textContent ?? ""));
  }
  colourParts();
  if (data.blocked > 0) waterfalls.forEach(linkToTime);

  buttons.forEach((button, rank) => {
    const step = (/** @type {number} */ to) => () => {
      const next = buttons[Math.max(0, Math.min(buttons.length - 1, to))];
      next.focus();
      change({ span: next.value }, true);
    };
    button.addEventListener("click", () => change({ span: button.value }));
    button.addEventListener("keydown", (event) =>
      onKey(event, {
        ArrowUp: step(rank - 1),
        ArrowDown: step(rank + 1),
        Home: step(0),
        End: step(Infinity),
      }),
    );
  });
  list.hidden = buttons.length === 1;

  follow(() => {
    const key = view.fields.get("span") ?? buttons[0].value;
    const found = buttons.findIndex(({ value }) => value === key);
    const shown = Math.max(0, found);
    byId("span-note").textContent = found < 0 ? `This page has no span “${key}”. This is the slowest:` : "";
    buttons.forEach((button, rank) => {
      button.setAttribute("aria-pressed", String(rank === shown));
      button.tabIndex = rank === shown ? 0 : -1;
      waterfalls[rank].hidden = rank !== shown;
    });
    const [outer, inner] = [list, buttons[shown]].map((one) => one.getBoundingClientRect());
    list.scrollBy(0, Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.bottom)));
  }, "span");
}
