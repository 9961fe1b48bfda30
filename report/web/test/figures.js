// Compares each panel of the page with `evtrace report` under the same selection.

import assert from "node:assert/strict";
import { amounts, readAll } from "./person.js";
import { report, sum } from "./support.js";

/** @import { Page } from "puppeteer-core" */

/**
 * The report's blocked time by one of its aspects, the largest first.
 * @param {import("./support.js").Report} found
 * @param {number} column
 */
function sumsBy({ rows }, column) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const { key, blocked_ns } of rows) sums.set(key[column], (sums.get(key[column]) ?? 0) + blocked_ns);
  return [...sums.values()].filter((ns) => ns > 0).sort((a, b) => b - a);
}

/**
 * A panel that makes a choice ignores that choice, so `chosen` names the panels to leave out.
 * @param {Page} page
 * @param {string} trace
 * @param {string[]} filters
 * @param {string[]} chosen
 */
export async function assertLikeReport(page, trace, filters, ...chosen) {
  const found = report(trace, "lock,lock-class,holder-method,waiter-method,waiter-thread", ...filters);
  assert.ok(found.blocked_ns > 0);
  const threads = sumsBy(found, 4);
  const expected = {
    "#selected": [found.blocked_ns],
    '#tree [aria-level="1"]': sumsBy(found, 0),
    "#lock-list button": sumsBy(found, 1),
    "#holder-flame .locking": sumsBy(found, 2),
    "#waiter-flame .locking": sumsBy(found, 3),
    "#longest tr": found.worst.map(({ blocked_ns }) => blocked_ns),
  };
  for (const [panel, figures] of Object.entries(expected)) {
    if (!chosen.some((id) => panel.startsWith(id)))
      assert.deepEqual(await amounts(page, panel), figures, `${panel} ${filters}`);
  }
  assert.equal(
    await readAll(page, "#histogram-title", ([title]) => title.getAttribute("data-waits")),
    String(found.waits),
  );
  assert.ok(
    chosen.includes("#legend") ||
      Math.abs(sum(await amounts(page, "#legend button")) - found.blocked_ns) < 10,
  );
  const lanes = (await amounts(page, "#lanes .waited")).filter((ns) => ns > 0);
  assert.ok(
    chosen.includes("#lanes") || (lanes.length > 0 && lanes.every((ns) => threads.includes(ns))),
    `lanes ${lanes}`,
  );
}
