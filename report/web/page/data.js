// The trace's data, and the names of what its ids stand for.

import { byId } from "#page/dom.js";

/** @type {PageData} */
export const data = JSON.parse(byId("data").textContent ?? "");

// Every table starts with these three entries.
export const OTHER = 0;
export const HANDOFF = 1;
export const UNKNOWN = 2;

/**
 * Whether an id stands for something in the program, rather than for a remainder.
 * @param {number} id
 */
export function isNamed(id) {
  return id > UNKNOWN;
}

/**
 * The index in `frames` of a site's locking method.
 * @param {number} site
 */
export function methodOf(site) {
  return data.sites[site].frames.at(-1) ?? OTHER;
}

/**
 * Every site that locks in a method.
 * @param {number} method
 */
export function sitesOf(method) {
  return new Set([...data.sites.keys()].filter((site) => methodOf(site) === method));
}

/**
 * A site's file and line, and whether the frame is a guess.
 * @param {number} site
 */
export function placeOf(site) {
  const { place, inferred } = data.sites[site];
  return inferred ? `${place} (inferred)` : place;
}

/**
 * `Cart.add` for `shop.Cart.add`.
 * @param {number} frame
 */
export function shortFrame(frame) {
  return data.frames[frame].split(".").slice(-2).join(".");
}
