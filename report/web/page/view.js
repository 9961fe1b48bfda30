// The one state of the page. It lives in the address, so that reloading, Back and a link restore it.

import { CHOOSERS } from "#page/aspects.js";
import { data, isHandOff } from "#page/data.js";
import { testOf } from "#page/query.js";
import { sliceStart } from "#page/slices.js";

/** @import { Chooser } from "#page/aspects.js" */
/** @typedef {Record<string, string | null>} Changes New values of the address's fields; null removes one. */

/** These arrange the page and hide nothing, so clearing the view leaves them. */
const LAYOUT_FIELDS = ["top", "frames", "by", "span"];
const NO_ZOOM = { "holder-zoom": null, "waiter-zoom": null };

/** @param {URLSearchParams} fields */
function rangeOf(fields) {
  /**
   * @param {string} name
   * @param {number} otherwise
   */
  function timeOf(name, otherwise) {
    const time = Math.round(parseFloat(fields.get(name) ?? "") * 1e9) - data.start;
    if (Number.isNaN(time)) return otherwise;
    const within = Math.max(0, Math.min(data.duration, time));
    // Cubes know only whole slices.
    return data.omitted && within < data.duration
      ? sliceStart(Math.round(within / data.sliceLength))
      : within;
  }
  const [from, to] = [timeOf("from", 0), timeOf("to", data.duration)];
  return fields.has("from") || fields.has("to") ? { from, to: Math.max(from, to) } : null;
}

/** @param {string} text */
function parse(text) {
  const fields = new URLSearchParams(text);
  const choices = CHOOSERS.flatMap((chooser) => {
    const key = fields.get(chooser.name);
    return key === null ? [] : [{ chooser, key, test: testOf(chooser.dimension, chooser.admits(key)) }];
  });
  const handOffAside = fields.get("hand-off") === "aside";
  return {
    fields,
    range: rangeOf(fields),
    choices,
    handOffAside,
    aside: handOffAside ? [testOf("holder", (site) => !isHandOff(site))] : [],
    search: fields.get("search") ?? "",
    zoom: { holder: fields.get("holder-zoom"), waiter: fields.get("waiter-zoom") },
    layout: { fromRoot: fields.get("top") === "root", folded: fields.get("frames") !== "all" },
  };
}

export let view = parse(location.hash.slice(1));

/**
 * What is selected, without the choices in some dimensions: a panel that makes a choice must go on
 * showing the alternatives.
 * @param {Dimension[]} besides
 * @returns {Filter}
 */
export function selection(...besides) {
  const tests = view.choices.map(({ test }) => test).filter(({ dimension }) => !besides.includes(dimension));
  return { range: view.range, tests: [...tests, ...view.aside] };
}

/** @type {{draw: () => void, isAffected: (field: string) => boolean}[]} */
const panels = [];

/** @param {string} field */
function selects(field) {
  return ![...LAYOUT_FIELDS, ...Object.keys(NO_ZOOM), "search"].includes(field);
}

/**
 * Draws a panel now, and again after each change of the selection or of the other fields given.
 * @param {() => void} draw
 * @param {string[]} fields
 */
export function follow(draw, ...fields) {
  panels.push({ draw, isAffected: (field) => selects(field) || fields.includes(field) });
  draw();
}

/**
 * Panels change their height, so this scrolls to keep the one in use where it is.
 * @param {string} text
 */
function show(text) {
  const before = view.fields;
  view = parse(text);
  const changed = [...before.keys(), ...view.fields.keys()].filter(
    (field) => before.get(field) !== view.fields.get(field),
  );
  const used = document.activeElement?.closest(".flame, .longest, .card");
  const top = used?.getBoundingClientRect().top ?? 0;
  for (const { draw, isAffected } of panels) if (changed.some(isAffected)) draw();
  if (used) scrollBy(0, used.getBoundingClientRect().top - top);
}

addEventListener("hashchange", () => show(location.hash.slice(1)));

/**
 * Changes the view. A zoom does not outlive the selection or the layout that it was made in.
 * @param {Changes} changes
 * @param {boolean} amends Whether it goes on with the last step, as typing does, so that Back undoes both.
 */
export function change(changes, amends = false) {
  const fields = new URLSearchParams(view.fields);
  const endsZoom = Object.keys(changes).some((field) => selects(field) || ["top", "frames"].includes(field));
  for (const [field, value] of Object.entries({ ...(endsZoom ? NO_ZOOM : {}), ...changes })) {
    if (value === null) fields.delete(field);
    else fields.set(field, value);
  }
  const text = String(fields);
  if (text === String(view.fields)) return;
  show(text);
  const address = new URL(location.href);
  address.hash = text;
  history[amends ? "replaceState" : "pushState"](null, "", address);
}

/** The changes that take back all that narrows the view. */
export function clearing() {
  const narrowing = [...view.fields.keys()].filter((field) => !LAYOUT_FIELDS.includes(field));
  return Object.fromEntries(narrowing.map((field) => [field, null]));
}

/**
 * The changes that select a time.
 * @param {Times | null} range
 * @returns {Changes}
 */
export function rangeFields(range) {
  const seconds = (/** @type {number} */ time) =>
    `${((data.start + time) / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
  return { from: range && seconds(range.from), to: range && seconds(range.to) };
}

/**
 * @param {Times | null} range
 * @param {boolean} amends
 */
export function selectRange(range, amends = false) {
  change(rangeFields(range), amends);
}

/**
 * The changes that put choices in the place of those in the same dimensions.
 * @param {[Chooser, string | null][]} choices
 * @returns {Changes}
 */
export function choosing(...choices) {
  const rivals = CHOOSERS.filter(({ dimension }) => choices.some(([own]) => own.dimension === dimension));
  return Object.fromEntries([
    ...rivals.map(({ name }) => [name, null]),
    ...choices.map(([{ name }, key]) => [name, key]),
  ]);
}

/**
 * @param {Chooser} chooser
 * @param {string} key
 */
export function isChosen(chooser, key) {
  return view.fields.get(chooser.name) === key;
}

/**
 * Makes a choice, or takes it back if it is the current one.
 * @param {Chooser} chooser
 * @param {string} key
 */
export function toggle(chooser, key) {
  change(choosing([chooser, isChosen(chooser, key) ? null : key]));
}
