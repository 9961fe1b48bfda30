// Prints how long a page takes to open, and to follow a selection. scripts/bench-html runs it.

import { ready } from "./person.js";
import { launch, visit } from "./support.js";

const ROUNDS = 7;

/** Resolves, with the page's age in milliseconds, once its next frame is painted. */
function painted() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
}

/**
 * @param {string} what
 * @param {number[]} times
 */
function print(what, times) {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  console.log(`${what}: median ${sorted[ROUNDS >> 1]} ms, at most ${sorted.at(-1)} ms in ${ROUNDS} rounds`);
}

/** @type {number[]} */
const opening = [];
/** @type {number[]} */
const selecting = [];
const browser = await launch("chromium");
for (let round = 0; round < ROUNDS; round++) {
  await visit(browser, process.argv[2], async (page) => {
    await ready(page);
    opening.push(await page.evaluate(painted));
    await page.focus("#chart");
    const before = await page.evaluate(painted);
    await page.keyboard.press("ArrowRight");
    selecting.push((await page.evaluate(painted)) - before);
  });
}
await browser.close();
print("opening", opening);
print("selecting a time", selecting);
