// A site's frames as a flame graph draws them: in which order, and with which of them folded.

import { appFrames, data, framesOf } from "#page/data.js";

/**
 * @typedef {object} Step One box on the way through a flame graph.
 * @property {string} token What boxes merge by. It starts with `UP` if the box lies above the last.
 * @property {number[]} frames Those that it stands for, the outermost first.
 * @property {"caller" | "locking" | "doing"} part
 */

/**
 * @typedef {object} Layout
 * @property {boolean} fromRoot Whether the root is on top. Otherwise locking frames are in one row.
 * @property {boolean} folded
 */

export const UP = "u";

/**
 * Makes one step of each run of frames that are not the application's.
 * @param {number[]} frames
 * @param {Step["part"]} part
 * @param {boolean} folded
 */
function stepsOf(frames, part, folded) {
  /** @type {Step[]} */
  const steps = [];
  frames.forEach((frame, index) => {
    // Where the thread really was, such as in a socket's read, is worth a box.
    const isInnermost = part === "doing" && index === frames.length - 1;
    const joins = folded && !isInnermost && !appFrames.has(frame) && !appFrames.has(frames[index - 1]);
    if (joins && index > 0) steps[steps.length - 1].frames.push(frame);
    else steps.push({ token: String(frame), frames: [frame], part });
  });
  return steps;
}

/**
 * @param {number} site
 * @param {Layout} layout
 */
function makePaths(site, { fromRoot, folded }) {
  const below = framesOf(data.sites[site].locking);
  const callers = stepsOf(below.slice(0, -1), "caller", folded);
  const locking = stepsOf(below.slice(-1), "locking", folded);
  const doing = stepsOf(framesOf(data.sites[site].doing).slice(below.length), "doing", folded);
  if (fromRoot) return { down: [...callers, ...locking, ...doing], up: [] };
  return {
    down: [...locking, ...callers.reverse()],
    up: [...locking, ...doing.map((step) => ({ ...step, token: UP + step.token }))],
  };
}

/** @type {{down: Step[], up: Step[]}[][]} By layout and site. */
const known = [[], [], [], []];

/**
 * A site's steps downwards and upwards from the graph's first row.
 * @param {number} site
 * @param {Layout} layout
 */
export function pathsOf(site, layout) {
  return (known[2 * +layout.fromRoot + +layout.folded][site] ??= makePaths(site, layout));
}

/**
 * Names a box for the address. It has its layout, so it keeps its meaning when the graph turns over.
 * @param {Layout} layout
 * @param {string[]} tokens
 */
export function boxKey({ fromRoot, folded }, tokens) {
  return [`${fromRoot ? "r" : "l"}${folded ? "f" : "a"}`, ...tokens].join(".");
}

/**
 * The steps by which a site reaches a box, if it does.
 * @param {string} key
 * @returns {(site: number) => Step[] | undefined}
 */
export function stepsToBox(key) {
  const [mode, ...tokens] = key.split(".");
  const layout = { fromRoot: mode[0] === "r", folded: mode[1] === "f" };
  const direction = tokens.at(-1)?.startsWith(UP) ? "up" : "down";
  return (site) => {
    const steps = pathsOf(site, layout)[direction];
    const reaches = tokens.length > 0 && tokens.every((token, depth) => steps[depth]?.token === token);
    return reaches ? steps.slice(0, tokens.length) : undefined;
  };
}
