// The page in each browser and at each width. The trace's story is in tests/src/synthetic/crowds.rs.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { assertLikeReport } from "./figures.js";
import {
  amounts,
  click,
  drag,
  onPageOf,
  press,
  readAll,
  ready,
  texts,
  timeFilters,
  unreadable,
} from "./person.js";
import { launch } from "./support.js";
import { readTheWaterfalls } from "./waterfall.js";

/** @import { Browser, Page } from "puppeteer-core" */

const TRACE = "service.bin";

/**
 * @param {Page} page
 * @param {number} width
 */
async function selectAndCompare(page, width) {
  await page.setViewport({ width, height: 800 });
  await assertLikeReport(page, TRACE, []);
  assert.deepEqual(await unreadable(page), []);

  await drag(page, 0.7, 0.2);
  const times = await timeFilters(page);
  await assertLikeReport(page, TRACE, times);

  await click(page, "#lock-list button", "OutputStreamAppender");
  const lock = ["--lock-class", "OutputStreamAppender"];
  await assertLikeReport(page, TRACE, [...times, ...lock], "#lock-list");

  const [thread] = await texts(page, "#lanes .lane:has(.waited:enabled) .breakable");
  await click(page, "#lanes .waited:enabled");
  await assertLikeReport(page, TRACE, [...times, ...lock, "--thread", thread], "#lock-list", "#lanes");
  assert.deepEqual(await unreadable(page), []);

  await click(page, "#clear");
  await click(page, ".marker", "warm");
  await assertLikeReport(page, TRACE, ["--from", "warm", "--to", "cool"]);
  await press(page, "Escape");
}

/** @param {Page} page */
async function shareAView(page) {
  const seen = async () => [
    await texts(page, ".chip"),
    await amounts(page, "#selected, .frame"),
    await texts(page, ".sought"),
  ];
  await drag(page, 0.1, 0.9);
  await click(page, "#lock-list button", "OutputStreamAppender");
  await click(page, "#lanes .waited:enabled");
  const earlier = await seen();
  await page.type("#search", "order");
  await click(page, "#holder-flame .frame", "placeOrder", 2);
  const latest = await seen();
  const titles = ["Time", "Lock", "Holder", "Waiter thread", "Search", "Holder zoom"];
  assert.deepEqual(await texts(page, ".chip b"), titles);

  await page.reload();
  await ready(page);
  assert.deepEqual(await seen(), latest);
  const link = await page.evaluate(() => location.href);
  await page.evaluate(() => history.go(-2));
  await page.waitForFunction(() => document.querySelectorAll(".chip").length === 3);
  assert.deepEqual(await seen(), earlier);

  await page.goto("about:blank");
  await page.goto(link);
  await ready(page);
  assert.deepEqual(await seen(), latest);
  assert.ok(await readAll(page, "#selection", ([bar]) => bar.getBoundingClientRect().bottom <= innerHeight));
}

/** @param {Page} page */
async function tabThroughAll(page) {
  const panels = [
    "findings",
    "legend",
    "chart",
    "marker-lane",
    "lanes",
    "holder-flame",
    "waiter-flame",
    "tree",
    "lock-list",
    "longest",
  ];
  const reached = new Set();
  for (let presses = 0; presses < 70 && !reached.has("longest"); presses++) {
    await press(page, "Tab");
    const { panel, outline } = await page.evaluate(() => {
      const focused = document.activeElement ?? document.body;
      return { panel: focused.closest("[id]")?.id, outline: getComputedStyle(focused).outlineStyle };
    });
    assert.notEqual(outline, "none", `the focus is hidden in #${panel}`);
    reached.add(panel);
  }
  assert.deepEqual(
    [...reached].filter((id) => panels.includes(id)),
    panels,
  );
}

for (const name of /** @type {const} */ (["chromium", "firefox"])) {
  describe(name, () => {
    /** @type {Browser} */
    let browser;
    before(async () => void (browser = await launch(name)));
    after(() => browser.close());

    test("every panel agrees with the report, and can be read, at three widths", () =>
      onPageOf(browser, "service", async (page) => {
        for (const width of [1280, 640, 390]) await selectAndCompare(page, width);
      }));
    test("reloading, Back and a link restore the view", () => onPageOf(browser, "service", shareAView));
    test("the slowest spans agree with explain, and can be read, at three widths", () =>
      onPageOf(browser, "requests", readTheWaterfalls));
    test("the keyboard reaches every panel in turn, in plain sight", () =>
      onPageOf(browser, "service", tabThroughAll));
  });
}
