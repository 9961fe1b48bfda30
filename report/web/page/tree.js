// The drill-down: blocked time grouped by one aspect after another, in the order that the user picks.

import { ASPECTS } from "#page/aspects.js";
import { breakable, button, byId, el, emptyNote, keepOneTabStop, onKey, refill } from "#page/dom.js";
import { blockedTime, count, share } from "#page/format.js";
import { blameBars } from "#page/palette.js";
import { blocked, blockedBy, sumOf, testOf } from "#page/query.js";
import { change, choosing, follow, selection, view } from "#page/view.js";

/** @import { Aspect } from "#page/aspects.js" */

const FIRST_ROWS = 8;
const MORE_ROWS = 50;
const USUAL_ORDER = "lock,holder-method,waiter-method";

/** @type {Map<string, boolean>} What the user opened or closed. The largest row starts open. */
const opened = new Map();
/** @type {Map<string, number>} */
const rowLimits = new Map();

/**
 * @param {string} names
 * @returns {Aspect[]}
 */
function orderOf(names = view.fields.get("by") ?? USUAL_ORDER) {
  const order = [...new Set(names.split(","))].flatMap(
    (name) => ASPECTS.find((one) => one.name === name) ?? [],
  );
  return order.length > 0 ? order : orderOf(USUAL_ORDER);
}

/**
 * @param {number} level
 * @param {Aspect | undefined} aspect The one at this level; none for the menu that adds a level.
 */
function levelMenu(level, aspect) {
  const current = orderOf();
  const menu = /** @type {HTMLSelectElement} */ (
    el("select", { "aria-label": `Level ${level + 1}`, "data-key": level })
  );
  if (current.length > 1 || !aspect) menu.add(new Option(aspect ? "(remove)" : "add a level", ""));
  for (const offer of ASPECTS.filter((other) => aspect || !current.includes(other))) {
    menu.add(new Option(offer.name, offer.name, false, offer === aspect));
  }
  menu.addEventListener("change", () => {
    const picked = ASPECTS.find(({ name }) => name === menu.value);
    // An aspect that is in use changes places with this level's.
    const order = current.map((other) => (other === picked && aspect ? aspect : other));
    order.splice(level, 1, ...(picked ? [picked] : []));
    change({ by: order.map(({ name }) => name).join() });
  });
  return menu;
}

function drawOrder() {
  const order = orderOf();
  const levels = order.length < ASPECTS.length ? [...order, undefined] : order;
  const menus = levels.map((aspect, level) =>
    el("label", {}, level === 0 ? "By " : "then ", levelMenu(level, aspect)),
  );
  refill(byId("order"), menus);
}

/**
 * @param {HTMLElement} row
 * @param {{flip?: () => void, select?: () => void}} actions
 */
function makeOperable(row, { flip, select }) {
  const level = Number(row.getAttribute("aria-level"));
  const open = row.getAttribute("aria-expanded") === "true";
  const focus = (/** @type {Element | null} */ other) => other instanceof HTMLElement && other.focus();
  const parent = () => {
    let above = row.previousElementSibling;
    while (above && Number(above.getAttribute("aria-level")) >= level) above = above.previousElementSibling;
    return above;
  };
  if (select)
    row.append(
      button({ class: "link", tabindex: -1, title: "Select this in all views (Enter)" }, select, "Select"),
    );
  row.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement || flip?.());
  row.addEventListener("keydown", (event) =>
    onKey(event, {
      ArrowDown: () => focus(row.nextElementSibling),
      ArrowUp: () => focus(row.previousElementSibling),
      ArrowRight: () => (open ? focus(row.nextElementSibling) : flip?.()),
      ArrowLeft: () => (open ? flip?.() : focus(parent())),
      Enter: () => (select ?? flip)?.(),
      " ": () => flip?.(),
    }),
  );
  return row;
}

/**
 * The rows of one level, each followed by its open descendants.
 * @param {[Aspect, string][]} above The keys of the rows that they lie under.
 * @param {Filter} filter The selection, narrowed to those rows.
 * @param {number} whole
 * @returns {HTMLElement[]}
 */
function branch(above, filter, whole) {
  const [order, level] = [orderOf(), above.length];
  const aspect = order[level];
  const groups = blockedBy(aspect.dimension, filter, aspect.keyOf);
  const barOf = blameBars(aspect.dimension, filter);
  const pathOf = (/** @type {string} */ key) => JSON.stringify([...above, [aspect, key]], ["name"]);

  /**
   * @param {Amount & {key: string, ids: number[]}} group
   * @param {{label: string, detail?: string, full?: string}} text
   */
  function rowOf(group, { label, detail = "", full }) {
    const attributes = { role: "treeitem", tabindex: -1, "aria-level": level + 1, style: `--level:${level}` };
    return el(
      "div",
      { ...attributes, "data-key": pathOf(group.key), "data-ns": Math.round(group.sum) },
      el("span", { class: "name", title: full }, breakable(label), " ", el("small", {}, breakable(detail))),
      el("span", { class: "sum" }, blockedTime(group)),
      el("span", { class: "sum muted" }, share(group.sum, whole)),
      barOf(group.ids, group.sum / whole),
    );
  }

  const limit = rowLimits.get(pathOf("")) ?? FIRST_ROWS;
  const elements = groups.slice(0, limit).flatMap((group, rank) => {
    const { id, key } = group;
    const row = rowOf(group, {
      label: aspect.label(id),
      detail: aspect.detail?.(id),
      full: aspect.full?.(id),
    });
    /** @type {[Aspect, string][]} */
    const keys = [...above, [aspect, key]];
    const select = () => change(choosing(...keys));
    if (level + 1 === order.length) return [makeOperable(row, { select })];

    const open = opened.get(pathOf(key)) ?? rank === 0;
    row.setAttribute("aria-expanded", String(open));
    makeOperable(row, { select, flip: () => remember(opened, pathOf(key), !open) });
    if (!open) return [row];
    const tests = [...filter.tests, testOf(aspect.dimension, aspect.admits(key))];
    return [row, ...branch(keys, { ...filter, tests }, whole)];
  });

  const rest = groups.slice(limit);
  if (rest.length === 0) return elements;
  // It has the key of the first row that it hides, which so inherits the focus.
  const hidden = { ...rest[0], ids: rest.flatMap(({ ids }) => ids), sum: sumOf(rest.map(({ sum }) => sum)) };
  const more = rowOf(hidden, { label: `${count(rest.length)} more…` });
  more.classList.add("more");
  return [
    ...elements,
    makeOperable(more, { flip: () => remember(rowLimits, pathOf(""), limit + MORE_ROWS) }),
  ];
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
  const rows = branch([], selection(), blocked(selection()).sum);
  if (rows.length > 0) rows[0].tabIndex = 0;
  refill(byId("tree"), rows.length > 0 ? rows : [emptyNote("No blocked time matches the selection.")]);
}

export function mountTree() {
  keepOneTabStop(byId("tree"));
  follow(drawOrder, "by");
  follow(drawTree, "by");
}
