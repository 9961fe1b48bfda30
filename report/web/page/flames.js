// The two flame graphs, their controls, and what there is to say when hand-off is selected.

import { LOCKS } from "#page/aspects.js";
import { data, isHandOff } from "#page/data.js";
import { breakable, button, byId, el, onKey, refill } from "#page/dom.js";
import { Flame } from "#page/flame.js";
import { blockedTime, share } from "#page/format.js";
import { blockedBy } from "#page/query.js";
import { change, choosing, follow, selection, view } from "#page/view.js";

const HAND_OFF_LOCKS = 3;

/** Hand-off has no code to show, so this names the locks that have most of it. */
function drawHandOff() {
  const own = view.choices.filter(({ test }) => test.dimension === "holder");
  const chosen = [...data.sites.keys()].filter((site) => own.every(({ test }) => test.mask[site]));
  const isShown = own.length > 0 && chosen.length > 0 && chosen.every(isHandOff) && !view.handOffAside;
  byId("hand-off").hidden = !isShown;
  if (!isShown) return;
  const wholes = new Map(
    blockedBy("group", selection("holder"), LOCKS.keyOf).map(({ key, sum }) => [key, sum]),
  );
  const locks = blockedBy("group", selection(), LOCKS.keyOf).slice(0, HAND_OFF_LOCKS);
  const items = locks.map((lock) => {
    const showHolders = () => {
      byId("flames").focus({ preventScroll: true });
      change({ ...choosing([LOCKS, lock.key], [own[0].chooser, null]), "hand-off": "aside" });
    };
    const part = share(lock.sum, Math.max(lock.sum, wholes.get(lock.key) ?? 0));
    const link = button({ class: "link name", "data-key": lock.key }, showHolders, breakable(lock.key));
    return el("li", {}, link, ` ${blockedTime(lock)}, ${part} of its waiting`);
  });
  refill(byId("hand-off-locks"), items);
}

export function mountFlames() {
  const flames = [new Flame("holder"), new Flame("waiter")];
  const [search, order, fold] = ["search", "flame-order", "fold"].map(
    (id) => /** @type {HTMLInputElement} */ (byId(id)),
  );
  const bestMatches = () => flames.flatMap((flame) => flame.bestMatch() ?? []);

  function draw() {
    search.value = view.search;
    order.value = view.layout.fromRoot ? "root" : "locking";
    fold.checked = view.layout.folded;
    byId("flames").classList.toggle("from-root", view.layout.fromRoot);
    const text = view.search.trim().toLowerCase();
    const sought = Uint8Array.from(
      data.frames,
      (name) => +(text !== "" && name.toLowerCase().includes(text)),
    );
    for (const flame of flames) {
      flame.draw(sought);
      const match = flame.bestMatch();
      if (match) flame.graph.scrollTop = match.offsetTop - flame.graph.clientHeight / 2;
    }
  }

  search.addEventListener("input", () => {
    change({ search: search.value || null }, view.search !== "");
    bestMatches()[0]?.scrollIntoView({ block: "nearest" });
  });
  search.addEventListener("keydown", (event) => onKey(event, { Enter: () => bestMatches()[0]?.focus() }));
  document.addEventListener("keydown", (event) => {
    if (event.target !== search) onKey(event, { "/": () => search.focus() });
  });
  order.addEventListener("change", () => change({ top: order.value === "root" ? "root" : null }));
  fold.addEventListener("change", () => change({ frames: fold.checked ? null : "all" }));
  follow(draw, "search", "top", "frames", "holder-zoom", "waiter-zoom");
  follow(drawHandOff);
}
