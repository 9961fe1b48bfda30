// The aspects that blocked time can be grouped by, under the names that `evtrace report --by` uses.

import { data, methodOf, placeOf, shortFrame } from "#page/data.js";

/**
 * @typedef {object} Aspect
 * @property {string} name
 * @property {Dimension} dimension
 * @property {(id: number) => string | number} keyOf Ids with one key are one row.
 * @property {(id: number) => string} label
 * @property {(id: number) => string} [detail]
 * @property {(id: number) => string} [full] The text of a row that is too long to show.
 */

/** @param {number} site */
function stackLines(site) {
  return [...data.sites[site].frames].reverse();
}

/**
 * @param {"holder" | "waiter"} role
 * @returns {Aspect[]}
 */
function aspectsOf(role) {
  const label = (/** @type {number} */ site) => data.frames[methodOf(site)];
  return [
    { name: `${role}-method`, dimension: role, keyOf: methodOf, label, detail: placeOf },
    {
      name: `${role}-stack`,
      dimension: role,
      keyOf: (site) => data.sites[site].frames.join(),
      label: (site) => shortFrame(methodOf(site)),
      detail: (site) =>
        stackLines(site)
          .slice(1)
          .map((frame) => `← ${shortFrame(frame)}`)
          .join(" "),
      full: (site) =>
        stackLines(site)
          .map((frame) => data.frames[frame])
          .join("\n"),
    },
    {
      name: `${role}-thread`,
      dimension: `${role}Thread`,
      keyOf: (id) => id,
      label: (id) => data.threads[id],
    },
  ];
}

/**
 * @param {string} name
 * @param {"name" | "kind"} field
 * @returns {Aspect}
 */
function classAspect(name, field) {
  const label = (/** @type {number} */ id) => data.classes[id][field];
  return { name, dimension: "class", keyOf: label, label };
}

/** @type {Aspect[]} */
export const ASPECTS = [
  { name: "lock", dimension: "lock", keyOf: (id) => id, label: (id) => data.locks[id] },
  classAspect("lock-class", "name"),
  classAspect("kind", "kind"),
  ...aspectsOf("holder"),
  ...aspectsOf("waiter"),
];
