// The worst holders each keep one colour throughout the page.

import { HANDOFF, OTHER, UNKNOWN, isNamed, methodOf } from "#page/data.js";
import { el } from "#page/dom.js";
import { blockedBy, ranked } from "#page/query.js";

const HUES = 6;

const worstMethods = ranked(blockedBy("holder", { range: null, choices: new Map() }), (row) =>
  methodOf(row.key),
)
  .map((group) => group.key)
  .filter(isNamed)
  .slice(0, HUES);

/** The holder methods that have a colour, in the order in which charts stack them. */
export const LAYERS = [...worstMethods, OTHER, HANDOFF, UNKNOWN];

/**
 * The layer that a holder's site counts in.
 * @param {number} site
 */
export function layerOf(site) {
  const method = methodOf(site);
  return LAYERS.includes(method) ? method : OTHER;
}

/**
 * The CSS class that sets `--tone` to a holder method's colour.
 * @param {number} method
 */
export function toneOf(method) {
  if (method === HANDOFF) return "tone-handoff";
  if (method === UNKNOWN) return "tone-unknown";
  return worstMethods.includes(method) ? `tone-${worstMethods.indexOf(method)}` : "tone-other";
}

/** @param {number} method */
export function swatch(method) {
  return el("i", { class: `swatch ${toneOf(method)}` });
}

/**
 * A bar of some rows' blocked time, split by holder.
 * @param {{at: Coordinates, sum: number}[]} rows
 * @param {number} whole The time that fills the bar.
 */
export function blameBar(rows, whole) {
  const parts = ranked(rows, ({ at }) => layerOf(at.holder))
    .sort((a, b) => LAYERS.indexOf(a.key) - LAYERS.indexOf(b.key))
    .map(({ key, sum }) => el("i", { class: toneOf(key), style: `width:${(100 * sum) / whole}%` }));
  return el("span", { class: "bar" }, ...parts);
}
