// Merges stacks into the boxes that a flame graph draws.

import { data } from "#page/data.js";
import { sumOf } from "#page/query.js";
import { pathsOf } from "#page/stacks.js";

/** @import { Layout, Step } from "#page/stacks.js" */

/**
 * @typedef {{id: number, sum: number}} Share A site and its blocked time.
 *
 * @typedef {object} Box
 * @property {Step | null} step That of its heaviest site; null for a run of boxes too narrow to draw.
 * @property {string[]} tokens The way to it.
 * @property {Share[]} sites Those that pass through it, the heaviest first.
 * @property {number} sum
 * @property {number} row Counts down from the first row, and is negative above it.
 * @property {number} left A share of the graph's width, as is `width`.
 * @property {number} width
 * @property {number | undefined} found A frame in it that the search matches.
 */

/** A share of the graph's width. Narrower boxes appear on zooming in. */
const LEAST_WIDTH = 0.004;

/**
 * Whether a site has a frame that is sought.
 * @param {Uint8Array} sought By frame.
 * @returns {(site: number) => boolean}
 */
export function siteMatcher(sought) {
  // A caller comes before its callees.
  const matches = new Uint8Array(data.callees.length);
  data.callees.forEach((frame, node) => {
    matches[node] = sought[frame] | matches[node - data.callers[node]];
  });
  return (site) => matches[data.sites[site].doing] === 1;
}

/**
 * @param {Share[]} sites The heaviest first.
 * @param {Layout} layout
 * @param {Uint8Array} sought By frame.
 * @param {number | undefined} always A site that is drawn however narrow it is.
 */
export function boxesOf(sites, layout, sought, always) {
  const whole = sumOf(sites.map(({ sum }) => sum));
  /** @type {Box[]} */
  const boxes = [];

  /**
   * @param {Pick<Box, "sites" | "tokens" | "left">} parent
   * @param {"up" | "down"} direction
   */
  function addChildren(parent, direction) {
    const depth = parent.tokens.length;
    const row = direction === "up" ? -depth : depth;
    /** @type {Map<string, Box>} */
    const children = new Map();
    for (const site of parent.sites) {
      const step = pathsOf(site.id, layout)[direction][depth];
      if (!step) continue;
      let child = children.get(step.token);
      if (!child) {
        const tokens = [...parent.tokens, step.token];
        child = { step, tokens, sites: [], sum: 0, row, left: 0, width: 0, found: undefined };
        children.set(step.token, child);
      }
      child.sites.push(site);
      child.sum += site.sum;
      child.found ??= step.frames.find((frame) => sought[frame]);
    }

    let { left } = parent;
    /** @type {Box} */
    const rest = { step: null, tokens: [], sites: [], sum: 0, row, left, width: 0, found: undefined };
    for (const child of [...children.values()].sort((a, b) => b.sum - a.sum)) {
      if (child.sum < LEAST_WIDTH * whole && !child.sites.some(({ id }) => id === always)) {
        rest.sum += child.sum;
        rest.sites.push(child.sites[0]);
        rest.found ??= child.found;
        continue;
      }
      boxes.push(Object.assign(child, { left, width: child.sum / whole }));
      left += child.width;
      addChildren(child, direction);
      if (depth === 0) addChildren(child, "up");
    }
    if (rest.sum > LEAST_WIDTH * whole) boxes.push({ ...rest, left, width: rest.sum / whole });
  }

  addChildren({ sites, tokens: [], left: 0 }, "down");
  return boxes.sort((a, b) => a.row - b.row || a.left - b.left);
}
