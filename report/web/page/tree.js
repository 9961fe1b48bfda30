// The drill-down: blocked time grouped by one aspect after another, in the order that the user picks.

import { ASPECTS } from "#page/aspects.js";
import { byId, el, emptyNote, keepOneTabStop, onKey, refill } from "#page/dom.js";
import { count, duration, share } from "#page/format.js";
import { blameBar } from "#page/palette.js";
import { blockedRows, ranked, totalOf } from "#page/query.js";
import { follow, selection } from "#page/selection.js";

/** @import { Aspect } from "#page/aspects.js" */

const FIRST_ROWS = 8;
const MORE_ROWS = 50;

let treeOrder = ASPECTS.filter(({ name }) => ["lock", "holder-method", "waiter-method"].includes(name));

/** @type {Map<string, boolean>} What the user opened or closed. The largest row starts open. */
const opened = new Map();
/** @type {Map<string, number>} */
const rowLimits = new Map();

/** @param {Aspect[]} order */
function reorder(order) {
  treeOrder = order;
  opened.clear();
  rowLimits.clear();
  drawOrder();
  drawTree();
}

/**
 * @param {number} level
 * @param {Aspect | undefined} aspect The one at this level; none for the menu that adds a level.
 */
function levelMenu(level, aspect) {
  const menu = /** @type {HTMLSelectElement} */ (
    el("select", { "aria-label": `Level ${level + 1}`, "data-key": level })
  );
  if (treeOrder.length > 1 || !aspect) menu.add(new Option(aspect ? "(remove)" : "add a level", ""));
  for (const offer of ASPECTS.filter((other) => aspect || !treeOrder.includes(other))) {
    menu.add(new Option(offer.name, offer.name, false, offer === aspect));
  }
  menu.addEventListener("change", () => {
    const picked = ASPECTS.find(({ name }) => name === menu.value);
    // An aspect that is in use changes places with this level's.
    const order = treeOrder.map((other) => (other === picked && aspect ? aspect : other));
    order.splice(level, 1, ...(picked ? [picked] : []));
    reorder(order);
  });
  return menu;
}

function drawOrder() {
  const levels = treeOrder.length < ASPECTS.length ? [...treeOrder, undefined] : treeOrder;
  const menus = levels.flatMap((aspect, level) => [level === 0 ? "By" : "then", levelMenu(level, aspect)]);
  refill(byId("order"), menus);
}

/**
 * @param {HTMLElement} row
 * @param {((open: boolean) => void) | undefined} setOpen Absent at a leaf.
 * @param {boolean} open
 */
function makeOperable(row, setOpen, open) {
  const level = Number(row.getAttribute("aria-level"));
  const focus = (/** @type {Element | null} */ other) => other instanceof HTMLElement && other.focus();
  const parent = () => {
    let above = row.previousElementSibling;
    while (above && Number(above.getAttribute("aria-level")) >= level) above = above.previousElementSibling;
    return above;
  };
  const flip = () => setOpen?.(!open);
  row.addEventListener("click", flip);
  row.addEventListener("keydown", (event) =>
    onKey(event, {
      ArrowDown: () => focus(row.nextElementSibling),
      ArrowUp: () => focus(row.previousElementSibling),
      ArrowRight: () => (open ? focus(row.nextElementSibling) : flip()),
      ArrowLeft: () => (open ? flip() : focus(parent())),
      Enter: flip,
      " ": flip,
    }),
  );
  return row;
}

/**
 * @param {string} path
 * @param {number} level
 * @param {{label: string, detail?: string, full?: string}} text
 * @param {{at: Coordinates, sum: number}[]} rows
 * @param {number} whole
 */
function treeRow(path, level, { label, detail = "", full = label }, rows, whole) {
  const sum = totalOf(rows);
  const attributes = { role: "treeitem", tabindex: -1, "aria-level": level + 1, style: `--level:${level}` };
  return el(
    "div",
    { ...attributes, "data-key": path, "data-ns": sum },
    el("span", { class: "clip name", title: full }, el("span", {}, label), el("small", {}, ` ${detail}`)),
    el("span", { class: "sum" }, duration(sum)),
    el("span", { class: "sum muted" }, share(sum, whole)),
    blameBar(rows, whole),
  );
}

/**
 * The rows of one level, each followed by its open descendants.
 * @param {string} parentPath
 * @param {((at: Coordinates) => boolean)[]} ancestors Tests for lying under each row above.
 * @param {number} whole
 * @returns {HTMLElement[]}
 */
function branch(parentPath, ancestors, whole) {
  const level = ancestors.length;
  const { dimension, keyOf, label, detail, full } = treeOrder[level];
  // Asking for no more dimensions than this level needs finds the least folded cube.
  const dimensions = treeOrder.slice(0, level + 1).map((aspect) => aspect.dimension);
  const under = blockedRows([...dimensions, "holder"], selection).filter(({ at }) =>
    ancestors.every((contains) => contains(at)),
  );
  const groups = ranked(under, ({ at }) => keyOf(at[dimension]));
  const limit = rowLimits.get(parentPath) ?? FIRST_ROWS;

  const elements = groups.slice(0, limit).flatMap(({ key, rows }, rank) => {
    const id = ranked(rows, ({ at }) => at[dimension])[0].key;
    const path = `${parentPath}/${JSON.stringify(key)}`;
    const row = treeRow(
      path,
      level,
      { label: label(id), detail: detail?.(id), full: full?.(id) },
      rows,
      whole,
    );
    if (level + 1 === treeOrder.length) return [makeOperable(row, undefined, false)];

    const open = opened.get(path) ?? rank === 0;
    row.setAttribute("aria-expanded", String(open));
    makeOperable(row, (state) => remember(opened, path, state), open);
    const contains = (/** @type {Coordinates} */ at) => keyOf(at[dimension]) === key;
    return open ? [row, ...branch(path, [...ancestors, contains], whole)] : [row];
  });

  const rest = groups.slice(limit);
  if (rest.length === 0) return elements;
  const restRows = rest.flatMap((group) => group.rows);
  // It has the path of the first row that it hides, which so inherits the focus.
  const path = `${parentPath}/${JSON.stringify(rest[0].key)}`;
  const more = treeRow(path, level, { label: `${count(rest.length)} more…` }, restRows, whole);
  more.classList.add("more");
  return [...elements, makeOperable(more, () => remember(rowLimits, parentPath, limit + MORE_ROWS), false)];
}

/**
 * @template T
 * @param {Map<string, T>} states
 * @param {string} path
 * @param {T} state
 */
function remember(states, path, state) {
  states.set(path, state);
  drawTree();
}

function drawTree() {
  const rows = branch("", [], totalOf(blockedRows([], selection)));
  if (rows.length > 0) rows[0].tabIndex = 0;
  refill(byId("tree"), rows.length > 0 ? rows : [emptyNote("No blocked time matches the selection.")]);
}

export function mountTree() {
  keepOneTabStop(byId("tree"));
  drawOrder();
  follow(drawTree);
}
