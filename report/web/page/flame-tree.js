// Merges stacks into the tree that a flame graph draws.

import { data } from "#page/data.js";

/**
 * @typedef {object} FlameNode
 * @property {number} frame An index of `data.frames`; -1 at the root.
 * @property {FlameNode | null} parent
 * @property {Map<number, FlameNode>} children
 * @property {number} sum
 * @property {number} site The largest of the sites that pass through it.
 * @property {boolean} locks Whether it is the locking frame of that site.
 */

/**
 * A site's frames in the order in which they are drawn.
 * @param {number} site
 * @param {boolean} lockingFirst
 */
function pathOf(site, lockingFirst) {
  const { frames } = data.sites[site];
  return lockingFirst ? [...frames].reverse() : frames;
}

/**
 * @param {{key: number, sum: number}[]} sites Largest first.
 * @param {boolean} lockingFirst
 */
export function flameTree(sites, lockingFirst) {
  /** @type {FlameNode} */
  const root = { frame: -1, parent: null, children: new Map(), sum: 0, site: 0, locks: false };
  for (const { key: site, sum } of sites) {
    const path = pathOf(site, lockingFirst);
    root.sum += sum;
    path.reduce((parent, frame, depth) => {
      const locks = depth === (lockingFirst ? 0 : path.length - 1);
      const node = parent.children.get(frame) ?? { frame, parent, children: new Map(), sum: 0, site, locks };
      parent.children.set(frame, node);
      node.sum += sum;
      return node;
    }, root);
  }
  return root;
}

/**
 * The frames that lead from the root to a node.
 * @param {FlameNode} node
 * @returns {number[]}
 */
export function pathTo(node) {
  return node.parent ? [...pathTo(node.parent), node.frame] : [];
}

/**
 * The node at the end of a path, or the last one on the way that exists.
 * @param {FlameNode} root
 * @param {number[]} path
 */
export function descend(root, path) {
  let node = root;
  for (const frame of path) {
    const child = node.children.get(frame);
    if (!child) break;
    node = child;
  }
  return node;
}

/**
 * Every site that begins with a path, also those that the selection now hides.
 * @param {number[]} path
 * @param {boolean} lockingFirst
 */
export function sitesThrough(path, lockingFirst) {
  const passes = (/** @type {number} */ site) => {
    const frames = pathOf(site, lockingFirst);
    return path.every((frame, depth) => frames[depth] === frame);
  };
  return new Set([...data.sites.keys()].filter(passes));
}
