// Compares the slowest spans with `evtrace explain`. The trace's story is in tests/src/synthetic/spans.rs.

import assert from "node:assert/strict";
import { amounts, click, press, readAll, ready, texts, timeFilters, unreadable } from "./person.js";
import { evtrace, report, sum } from "./support.js";

/** @import { Page } from "puppeteer-core" */
/** @typedef {{duration_ns: number, parts: {kind: string, ns: number, cause: string | null}[]}} Span */

const SHOWN = "#waterfalls article:not([hidden])";

/**
 * Each row's kind, cause and time, and the stretches of its bar that are more than half full, in percent.
 * @param {Page} page
 */
function rows(page) {
  return readAll(page, `${SHOWN} li`, (all) =>
    all.map((row) => {
      const [bar] = row.getElementsByTagName("path");
      const isFilled = (/** @type {number} */ percent) =>
        percent >= 0 && bar.isPointInFill(new DOMPoint(2.56 * (percent + 0.75), 2.5));
      const percents = Array.from({ length: 201 }, (_, half) => half / 2);
      return {
        part: ["kind", "cause", "ns"].map((name) => row.getAttribute(`data-${name}`)),
        edges: percents.filter((at) => at % 2.5 === 0 && isFilled(at) !== isFilled(at - 2.5)),
      };
    }),
  );
}

/**
 * @param {Page} page
 * @param {Span} span
 */
async function assertLikeExplain(page, { duration_ns, parts }) {
  assert.deepEqual(await amounts(page, SHOWN), [duration_ns]);
  const shown = (await rows(page)).map(({ part }) => part);
  const expected = parts.map(({ kind, cause, ns }) => [kind, cause ?? "", String(ns)]);
  const rest = parts.length > 16 ? [["", "", String(sum(parts.slice(16).map(({ ns }) => ns)))]] : [];
  assert.deepEqual(shown, [...expected.slice(0, 16), ...rest]);
}

/** @param {Page} page */
export async function readTheWaterfalls(page) {
  /** @type {{spans: Span[]}} */
  const { spans } = JSON.parse(evtrace("explain", "requests.bin", "--slowest", "20", "--format", "json"));
  assert.deepEqual(
    await amounts(page, "#waterfalls article"),
    spans.map(({ duration_ns }) => duration_ns),
  );
  for (const width of [1280, 640, 390]) {
    await page.setViewport({ width, height: 800 });
    await click(page, "#span-list button", "onerror");
    assert.match((await texts(page, `${SHOWN} h3`))[0], /^<img src=x/);
    assert.deepEqual(await unreadable(page), []);
    await click(page, "#span-list button", "order-7");
    await assertLikeExplain(page, spans[0]);
    assert.deepEqual(await unreadable(page), []);
  }
  assert.deepEqual(await page.evaluate(() => ["injected" in window, document.images.length]), [false, 0]);
  assert.deepEqual(
    (await rows(page)).map(({ edges }) => edges),
    [
      [0, 10, 30, 32.5],
      [10, 17.5, 22.5, 30],
      [17.5, 22.5],
      [32.5, 50],
      [50, 100],
    ],
  );

  await click(page, `${SHOWN} button`);
  const times = await timeFilters(page);
  assert.deepEqual(times, ["--from", "0.1s", "--to", "0.5s"]);
  assert.deepEqual(await amounts(page, "#selected"), [report("requests.bin", "lock", ...times).blocked_ns]);

  await click(page, "#span-list button", "retry");
  await press(page, "ArrowDown", "Escape");
  await page.reload();
  await ready(page);
  assert.equal(await page.evaluate(() => location.hash), "#span=retry-3");
  await assertLikeExplain(page, spans[2]);
  await page.focus('#span-list [tabindex="0"]');
  await press(page, "End");
  await assertLikeExplain(page, spans[19]);
}
