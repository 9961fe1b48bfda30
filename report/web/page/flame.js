// One flame graph, of holders or of waiters. Choosing a frame in one filters the other.

import { BOXES } from "#page/aspects.js";
import { appFrames, data, placeOf, shortFrame } from "#page/data.js";
import { button, byId, el, emptyNote, keepOneTabStop, onKey, refill } from "#page/dom.js";
import { boxesOf, siteMatcher } from "#page/flame-tree.js";
import { blockedTime, count, counted, share } from "#page/format.js";
import { LAYERS, layerOfSite } from "#page/palette.js";
import { blockedBy, sumOf } from "#page/query.js";
import { boxKey } from "#page/stacks.js";
import { hideTooltip, withTooltip } from "#page/tooltip.js";
import { change, choosing, isChosen, selection, toggle, view } from "#page/view.js";

/** @import { Box } from "#page/flame-tree.js" */

/** A graph starts at its highest box of this width, but at most so many rows above the locking frames. */
const NOTABLE_WIDTH = 0.03;
const ROWS_ABOVE = 9;
/** The frames of a folded box that its tooltip lists. */
const LISTED_FRAMES = 12;

export class Flame {
  /** @type {Map<Box, HTMLElement>} The boxes that are frames, from the top left. */
  drawn = new Map();
  /** The blocked time of the whole graph, before any zoom. */
  whole = { sum: 0, exact: true };
  /** The layout and zoom that the graph was last scrolled for. */
  scrolledFor = "";

  /** @param {Role} role */
  constructor(role) {
    this.role = role;
    this.chooser = BOXES[role];
    this.graph = byId(`${role}-flame`);
    keepOneTabStop(this.graph);
  }

  /** @param {Uint8Array} sought By frame. */
  draw(sought) {
    const all = blockedBy(this.role, selection(this.role), (site) => site);
    this.whole = { sum: sumOf(all.map(({ sum }) => sum)), exact: all.every(({ exact }) => exact) };
    const zoom = view.zoom[this.role];
    const isInZoom = zoom === null ? () => true : this.chooser.admits(zoom);
    const sites = all.filter(({ id }) => isInZoom(id));
    const matches = siteMatcher(sought);
    const found = sites.filter(({ id }) => matches(id));
    this.drawCaption(sumOf(found.map(({ sum }) => sum)));

    this.drawn.clear();
    const boxes = boxesOf(sites, view.layout, sought, found[0]?.id);
    if (boxes.length === 0) return refill(this.graph, [emptyNote("No blocked time matches the selection.")]);
    const [top, bottom] = [boxes[0].row, boxes[boxes.length - 1].row];
    const elements = boxes.map((box) => this.element(box));
    elements[boxes.findIndex(({ row }) => row === 0)].tabIndex = 0;
    const { scrollTop } = this.graph;
    const style = `--top:${top};--rows:${bottom - top + 1}`;
    refill(this.graph, [el("div", { class: "frames", style }, ...elements)]);

    const scrolledFor = JSON.stringify([view.layout, zoom, top]);
    const notable = boxes.find(({ width }) => width >= NOTABLE_WIDTH)?.row ?? 0;
    const firstShown = (Math.max(notable, -ROWS_ABOVE) - top) * elements[0].offsetHeight;
    this.graph.scrollTop = scrolledFor === this.scrolledFor ? scrollTop : firstShown;
    this.scrolledFor = scrolledFor;
  }

  /** @param {number} found The blocked time that the search matches. */
  drawCaption(found) {
    const total = byId(`${this.role}-total`);
    total.textContent = blockedTime(this.whole);
    total.dataset.ns = String(Math.round(this.whole.sum));

    const opposite = view.choices.find(
      ({ test }) => test.dimension === (this.role === "holder" ? "waiter" : "holder"),
    );
    const relation = this.role === "holder" ? "that blocked" : "blocked by";
    byId(`${this.role}-relation`).textContent = opposite
      ? `${relation} ${opposite.chooser.describe(opposite.key)}`
      : "";
    const matched = found > 0 ? `${share(found, this.whole.sum)} matches` : "no match";
    byId(`${this.role}-found`).textContent = view.search && matched;

    const target = view.zoom[this.role] ? null : view.fields.get(this.chooser.name);
    const zoomer = button(
      { class: "link", "data-key": "zoom" },
      () => this.zoomTo(target),
      target ? "Zoom in" : "Zoom out",
    );
    refill(byId(`${this.role}-zoom`), target || view.zoom[this.role] ? [zoomer] : []);
  }

  /** The widest box that the search matches. */
  bestMatch() {
    const matches = [...this.drawn].filter(([box]) => box.found !== undefined);
    return matches.sort(([a], [b]) => b.width - a.width)[0]?.[1];
  }

  /** @param {Box} box */
  element(box) {
    const { step } = box;
    const attributes = {
      class: this.classesOf(box).filter(Boolean).join(" "),
      style: `--left:${100 * box.left}%;width:${100 * box.width}%;--level:${box.row}`,
      "data-ns": Math.round(box.sum),
    };
    if (!step)
      return el("div", attributes, el("span", { class: "label" }, `${count(box.sites.length)} smaller`));

    const key = boxKey(view.layout, box.tokens);
    const name = shortFrame(box.found ?? step.frames[0]);
    const dot = name.lastIndexOf(".") + 1;
    const folded = step.frames.length > 1 ? `+${step.frames.length - 1}` : "";
    const note = step.part === "locking" ? blockedTime({ ...this.whole, sum: box.sum }) : folded;
    const frame = button(
      {
        ...attributes,
        "aria-label": `${name} ${note}`,
        tabindex: -1,
        "data-key": key,
        "aria-pressed": isChosen(this.chooser, key),
      },
      // The first click redraws the frame, so no element would get a `dblclick` event.
      ({ detail }) => {
        if (detail !== 2) return toggle(this.chooser, key);
        change({ ...choosing([this.chooser, key]), [`${this.role}-zoom`]: key }, true);
      },
      // Methods of one class differ at their end, so the class gives way first.
      el(
        "span",
        { class: "label" },
        el("span", { class: "clip" }, name.slice(0, dot)),
        el("span", { class: "clip" }, name.slice(dot)),
      ),
      el("small", {}, note && ` ${note}`),
    );
    frame.addEventListener("keydown", (event) => this.steer(event, box, key));
    this.drawn.set(box, frame);
    return withTooltip(frame, () => this.describe(box));
  }

  /** @param {Box} box */
  classesOf({ step, sites, found }) {
    const own = view.choices.filter(({ test }) => test.dimension === this.role);
    const isSelected = sites.some(({ id }) => own.every(({ test }) => test.mask[id]));
    return [
      "frame",
      step?.part ?? "filler",
      this.role === "holder" ? LAYERS[layerOfSite[sites[0].id]].tone : "tone-waited",
      step && appFrames.has(step.frames[0]) && "app",
      step && !isSelected && "faded",
      found !== undefined && "sought",
    ];
  }

  /** @param {Box} box */
  describe({ step, sites, sum }) {
    const [first, ...folded] = step?.frames ?? [];
    const verb = this.role === "holder" ? "caused" : "waited";
    const lines = folded.slice(0, LISTED_FRAMES).map((frame) => `→ ${data.frames[frame]}`);
    if (folded.length > LISTED_FRAMES)
      lines.push(`and ${counted(folded.length - LISTED_FRAMES, "more frame")}`);
    if (step?.part === "locking") lines.push(placeOf(sites[0].id));
    if (step?.part === "doing") lines.push("What the holder was doing, by its samples");
    return [
      el("b", {}, data.frames[first]),
      ...lines.map((line) => el("div", { class: "muted" }, line)),
      el("div", {}, `${verb} ${blockedTime({ ...this.whole, sum })}, ${share(sum, this.whole.sum)}`),
    ];
  }

  /** @param {string | null} key */
  zoomTo(key) {
    hideTooltip();
    change({ [`${this.role}-zoom`]: key });
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Box} box
   * @param {string} key
   */
  steer(event, box, key) {
    const inRow = (/** @type {number} */ row) => [...this.drawn.keys()].filter((other) => other.row === row);
    const focus = (/** @type {Box | undefined} */ other) => other && this.drawn.get(other)?.focus();
    const beside = (/** @type {number} */ step) => focus(inRow(box.row)[inRow(box.row).indexOf(box) + step]);
    const isKin = (/** @type {Box} */ { tokens }) =>
      tokens.slice(0, box.tokens.length).every((token, depth) => token === box.tokens[depth]);
    const zoom = () => this.zoomTo(view.zoom[this.role] === key ? null : key);
    onKey(event, {
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: () => focus(inRow(box.row - 1).find(isKin)),
      ArrowDown: () => focus(inRow(box.row + 1).find(isKin)),
      z: zoom,
      Z: zoom,
    });
  }
}
