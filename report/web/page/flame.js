// One flame graph, of holders or of waiters. Choosing a frame in one filters the other.

import { data, methodOf, placeOf, shortFrame } from "#page/data.js";
import { button, byId, el, emptyNote, keepOneTabStop, onKey, refill } from "#page/dom.js";
import { descend, flameTree, pathTo, sitesThrough } from "#page/flame-tree.js";
import { count, duration, share } from "#page/format.js";
import { toneOf } from "#page/palette.js";
import { blockedBy, totalOf } from "#page/query.js";
import { choose, follow, isChosen, selection, selectionBesides } from "#page/selection.js";
import { hideTooltip, withTooltip } from "#page/tooltip.js";

/** @import { FlameNode } from "#page/flame-tree.js" */

/** Shares of the graph's width. Narrower frames appear on zooming in. */
const LEAST_WIDTH = 0.004;
const LEAST_LABELLED = 0.05;

/** What the controls above both graphs say. */
const flameOptions = { lockingFirst: true, search: "" };

/** @param {number} frame */
function isSought(frame) {
  return flameOptions.search !== "" && data.frames[frame].toLowerCase().includes(flameOptions.search);
}

/**
 * @param {number} depth
 * @param {number} left
 * @param {number} width
 */
function boxStyle(depth, left, width) {
  return `left:${100 * left}%;width:${100 * width}%;--level:${depth}`;
}

class Flame {
  /** @type {HTMLElement[]} Stand-ins for runs of frames that are too narrow to draw. */
  fillers = [];
  /** @type {number[]} */
  zoom = [];
  /** @type {Map<FlameNode, HTMLElement>[]} The drawn frames by depth, from the left. */
  levels = [];
  /** @type {number[]} The path last clicked, which a button offers to zoom to. */
  clicked = [];

  /** @param {"holder" | "waiter"} role */
  constructor(role) {
    this.role = role;
    this.graph = byId(`${role}-flame`);
    keepOneTabStop(this.graph);
  }

  draw() {
    const sites = blockedBy(this.role, selectionBesides(this.role));
    const root = flameTree(sites, flameOptions.lockingFirst);
    this.drawCaption(sites, root);
    this.levels = [];
    this.fillers = [];
    if (root.sum === 0) return refill(this.graph, [emptyNote("No blocked time matches the selection.")]);

    const zoomed = descend(root, this.zoom);
    const path = pathTo(zoomed);
    path.forEach((_, depth) => this.place(descend(root, path.slice(0, depth)), depth, 0, 1));
    this.placeFrom(zoomed, path.length, 0, 1);
    const frames = this.levels.flatMap((level) => [...level.values()]);
    frames[0].tabIndex = 0;
    refill(this.graph, [
      el("div", { class: "frames", style: `--depth:${this.levels.length}` }, ...frames, ...this.fillers),
    ]);
  }

  /**
   * @param {{key: number, sum: number}[]} sites
   * @param {FlameNode} root
   */
  drawCaption(sites, root) {
    const opposite = selection.choices.get(this.role === "holder" ? "waiter" : "holder");
    const relation = this.role === "holder" ? "that blocked" : "blocked by";
    byId(`${this.role}-relation`).textContent = opposite ? `${relation} ${opposite.label}` : "";

    const found = totalOf(sites.filter(({ key }) => data.sites[key].frames.some(isSought)));
    byId(`${this.role}-found`).textContent = flameOptions.search && `${share(found, root.sum)} matches`;

    const canZoomIn = this.zoom.length === 0 && this.clicked.length > 0 && selection.choices.has(this.role);
    const action = () => this.zoomTo(canZoomIn ? this.clicked : []);
    const zoomer = button({ class: "link", "data-key": "zoom" }, action, canZoomIn ? "Zoom in" : "Zoom out");
    refill(byId(`${this.role}-zoom`), canZoomIn || this.zoom.length > 0 ? [zoomer] : []);
  }

  /**
   * @param {FlameNode} node
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   */
  placeFrom(node, depth, left, width) {
    this.place(node, depth, left, width);
    const children = [...node.children.values()].sort((a, b) => b.sum - a.sum);
    const widthOf = (/** @type {number} */ sum) => (width * sum) / node.sum;
    const drawn = children.filter((child) => widthOf(child.sum) >= LEAST_WIDTH);
    for (const child of drawn) {
      this.placeFrom(child, depth + 1, left, widthOf(child.sum));
      left += widthOf(child.sum);
    }
    const rest = children.slice(drawn.length);
    if (widthOf(totalOf(rest)) < LEAST_LABELLED) return;
    this.levels[depth + 1] ??= new Map();
    const style = boxStyle(depth + 1, left, widthOf(totalOf(rest)));
    this.fillers.push(el("div", { class: "frame filler", style }, `${count(rest.length)} smaller ones`));
  }

  /**
   * @param {FlameNode} node
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   */
  place(node, depth, left, width) {
    const level = (this.levels[depth] ??= new Map());
    const attributes = {
      class: `${this.classesOf(node)} ${width < LEAST_LABELLED ? "narrow" : ""}`,
      style: boxStyle(depth, left, width),
      tabindex: -1,
      "data-key": `frame ${pathTo(node)}`,
      "data-ns": node.sum,
    };
    const label = node.parent ? shortFrame(node.frame) : `all ${this.role}s`;
    const amount = node.locks || !node.parent ? [el("small", {}, ` ${duration(node.sum)}`)] : [];
    // The first click redraws the frame, so no element would get a `dblclick` event.
    const click = (/** @type {MouseEvent} */ { detail }) =>
      detail === 2 ? this.zoomTo(pathTo(node)) : this.pick(node);
    const frame = button(attributes, click, label, ...amount);
    frame.addEventListener("keydown", (event) => this.steer(event, node, depth));
    level.set(node, node.parent ? withTooltip(frame, () => this.describe(node)) : frame);
  }

  /** @param {FlameNode} node */
  classesOf(node) {
    if (!node.parent) return "frame root";
    const chosen = selection.choices.get(this.role);
    return [
      "frame",
      this.role === "holder" ? toneOf(methodOf(node.site)) : "tone-waited",
      node.locks ? "locks" : "",
      chosen && !chosen.ids.has(node.site) ? "faded" : "",
      isSought(node.frame) ? "sought" : "",
    ].join(" ");
  }

  /** @param {FlameNode} node */
  describe(node) {
    const all = [...this.levels[0].keys()][0].sum;
    const verb = this.role === "holder" ? "caused" : "waited";
    return [
      el("b", {}, data.frames[node.frame]),
      el("div", { class: "muted" }, node.locks ? placeOf(node.site) : ""),
      el("div", {}, `${verb} ${duration(node.sum)}, ${share(node.sum, all)}`),
    ];
  }

  /** @param {FlameNode} node */
  pick(node) {
    this.clicked = pathTo(node);
    const ids = sitesThrough(this.clicked, flameOptions.lockingFirst);
    if (!node.parent) this.zoom = [];
    if (!node.parent || isChosen(this.role, ids)) return choose(this.role, null);
    const isCaller = flameOptions.lockingFirst && !node.locks;
    const label = `${isCaller ? `${shortFrame(this.clicked[0])} from ` : ""}${shortFrame(node.frame)}`;
    choose(this.role, { label, ids });
  }

  /** @param {number[]} path */
  zoomTo(path) {
    this.zoom = path;
    hideTooltip();
    this.draw();
  }

  /**
   * @param {KeyboardEvent} event
   * @param {FlameNode} node
   * @param {number} depth
   */
  steer(event, node, depth) {
    const peers = [...this.levels[depth].keys()];
    const beside = (/** @type {number} */ step) => this.levels[depth].get(peers[peers.indexOf(node) + step]);
    const below = [...(this.levels[depth + 1] ?? [])].find(([child]) => child.parent === node);
    onKey(event, {
      ArrowLeft: () => beside(-1)?.focus(),
      ArrowRight: () => beside(1)?.focus(),
      ArrowUp: () => node.parent && this.levels[depth - 1].get(node.parent)?.focus(),
      ArrowDown: () => below?.[1].focus(),
      z: () => this.zoomTo(String(this.zoom) === String(pathTo(node)) ? [] : pathTo(node)),
    });
  }
}

export function mountFlames() {
  const flames = [new Flame("holder"), new Flame("waiter")];
  const drawBoth = () => flames.forEach((flame) => flame.draw());

  const search = /** @type {HTMLInputElement} */ (byId("search"));
  search.addEventListener("input", () => {
    flameOptions.search = search.value.trim().toLowerCase();
    drawBoth();
  });
  document.addEventListener("keydown", (event) => {
    if (event.target !== search) onKey(event, { "/": () => search.focus() });
  });

  const order = /** @type {HTMLSelectElement} */ (byId("flame-order"));
  order.addEventListener("change", () => {
    flameOptions.lockingFirst = order.value === "locking";
    for (const flame of flames) flame.zoom = flame.clicked = [];
    drawBoth();
  });
  follow(drawBoth);
}
