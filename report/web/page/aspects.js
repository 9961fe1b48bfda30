// What blocked time can be grouped and selected by. The names are those of the address, and of
// `evtrace report --by` where that has them.

import { causeOf, data, framesOf, methodOf, placeOf, shortFrame, shortName } from "#page/data.js";
import { OTHER_LAYER, layerOfSite } from "#page/palette.js";
import { stepsToBox } from "#page/stacks.js";

/**
 * @typedef {object} Chooser Selects ids by a key.
 * @property {string} name
 * @property {string} title
 * @property {Dimension} dimension
 * @property {(key: string) => (id: number) => boolean} admits
 * @property {(key: string) => string} describe
 */

/**
 * @typedef {object} Grouping
 * @property {(id: number) => string} keyOf Ids with one key are one row.
 * @property {(id: number) => string} label
 * @property {(id: number) => string} [detail]
 * @property {(id: number) => string} [full] The text of a row that is too long to show.
 * @typedef {Chooser & Grouping} Aspect
 */

/** The callers that a row of stacks names. */
const CALLERS = 3;

/**
 * @param {string} name
 * @param {string} title
 * @param {Dimension} dimension
 * @param {Grouping["keyOf"]} keyOf
 * @param {Partial<Aspect>} more
 * @returns {Aspect}
 */
function aspect(name, title, dimension, keyOf, more = {}) {
  const admits = (/** @type {string} */ key) => (/** @type {number} */ id) => keyOf(id) === key;
  return { name, title, dimension, keyOf, admits, label: keyOf, describe: (key) => key, ...more };
}

/** @param {number} node */
function callersOf(node) {
  const callers = framesOf(node).slice(0, -1).reverse();
  const named = callers.slice(0, CALLERS).map(shortFrame);
  return [...named, ...(callers.length > CALLERS ? ["…"] : [])].map((name) => `← ${name}`).join(" ");
}

/**
 * @param {Role} role
 * @param {string} title
 */
function aspectsOf(role, title) {
  const node = (/** @type {number} */ site) => data.sites[site].locking;
  const method = (/** @type {number} */ site) => data.frames[methodOf(site)];
  return [
    aspect(`${role}-method`, title, role, method, { detail: placeOf, describe: shortName }),
    aspect(`${role}-stack`, title, role, (site) => String(node(site)), {
      label: (site) => shortFrame(methodOf(site)),
      detail: (site) => callersOf(node(site)),
      full: (site) =>
        framesOf(node(site))
          .map((frame) => data.frames[frame])
          .reverse()
          .join("\n"),
      describe: (key) => `${shortFrame(data.callees[+key])} ${callersOf(+key)}`,
    }),
    aspect(`${role}-thread`, `${title} thread`, `${role}Thread`, (id) => data.threads[id]),
  ];
}

/** Those of the drill-down. */
export const ASPECTS = [
  aspect("lock", "Lock", "lock", (id) => data.locks[id]),
  aspect("lock-class", "Lock class", "group", (id) => data.groups[id].class),
  aspect("kind", "Kind", "group", (id) => data.groups[id].kind),
  ...aspectsOf("holder", "Holder"),
  ...aspectsOf("waiter", "Waiter"),
];

/** @type {Map<string, number>} The heaviest family of each name, which needs no number. */
const familyOfName = new Map(
  data.groups.map(({ name, family }) => /** @type {const} */ ([name, family])).reverse(),
);

/** Locks as a report lists them. */
export const LOCKS = aspect("locks", "Lock", "group", (id) => {
  const { name, family } = data.groups[id];
  return familyOfName.get(name) === family ? name : `${name} [${family}]`;
});

/** @param {number} site */
function causeKey(site) {
  return data.frames[causeOf(site)];
}

/** Holders by the application's method. */
export const CAUSE = aspect("cause", "Holder", "holder", causeKey, { describe: shortName });

/** @type {Chooser} The holders that have no colour. */
export const LESSER_HOLDERS = {
  name: "lesser-holders",
  title: "Holder",
  dimension: "holder",
  admits: () => (site) => layerOfSite[site] === OTHER_LAYER,
  describe: () => "other holders",
};

/**
 * @param {Role} role
 * @param {string} title
 * @returns {Chooser}
 */
function boxChooser(role, title) {
  /** @param {string} key */
  function describe(key) {
    const stepsOf = stepsToBox(key);
    const steps = data.sites.map((_, site) => stepsOf(site)).find(Boolean);
    const [first, last] = [steps?.[0], steps?.at(-1)];
    if (!first || !last) return "no such frame";
    const name = shortFrame(last.frames[0]);
    if (first.part !== "locking" || first === last) return name;
    return `${shortFrame(first.frames[0])} ${last.part === "doing" ? "in" : "from"} ${name}`;
  }
  /** @type {Chooser["admits"]} */
  const admits = (key) => {
    const stepsOf = stepsToBox(key);
    return (site) => stepsOf(site) !== undefined;
  };
  return { name: `${role}-frame`, title, dimension: role, admits, describe };
}

/** Sites by a box of their flame graph. */
export const BOXES = { holder: boxChooser("holder", "Holder"), waiter: boxChooser("waiter", "Waiter") };

/** @type {Chooser[]} */
export const CHOOSERS = [LOCKS, CAUSE, LESSER_HOLDERS, BOXES.holder, BOXES.waiter, ...ASPECTS];

/** @param {string} name */
export function aspectNamed(name) {
  const found = ASPECTS.find((candidate) => candidate.name === name);
  if (!found) throw new Error(`there is no aspect ${name}`);
  return found;
}
