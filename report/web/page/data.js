// The trace's data, and the names of what its ids stand for.

import { byId } from "#page/dom.js";

/** @param {string} text Gzipped JSON in base64. */
function decode(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @type {PageData} */
export const data = await decode(byId("data").textContent ?? "");

/** The first entry of every table. */
export const OTHER = 0;

/** @type {Record<Dimension, number>} */
export const ID_COUNTS = {
  group: data.groups.length,
  lock: data.locks.length,
  holder: data.sites.length,
  waiter: data.sites.length,
  holderThread: data.threads.length,
  waiterThread: data.threads.length,
  bin: data.bins.length,
};

export const appFrames = new Set(data.appFrames);
export const holderlessThreads = new Set(data.holderlessThreads);

/**
 * The frames of a stack, from the root.
 * @param {number} node
 */
export function framesOf(node) {
  const frames = [data.callees[node]];
  while (data.callers[node] > 0) frames.push(data.callees[(node -= data.callers[node])]);
  return frames.reverse();
}

/**
 * The frame of a site's locking method.
 * @param {number} site
 */
export function methodOf(site) {
  return data.callees[data.sites[site].locking];
}

/**
 * The frame of the application's method that answers for a site, or else of its locking method.
 * @param {number} site
 */
export function causeOf(site) {
  return data.sites[site].cause;
}

/** @param {number} site */
export function isHandOff(site) {
  return data.sites[site].holderless && data.frames[methodOf(site)] === data.handOff;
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
 * @param {string} method
 */
export function shortName(method) {
  return method.split(".").slice(-2).join(".");
}

/** @param {number} frame */
export function shortFrame(frame) {
  return shortName(data.frames[frame] ?? "?");
}
