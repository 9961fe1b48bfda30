// What a person does with the page, and reads from it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { evtrace, file, visit } from "./support.js";

/** @import { Browser, KeyInput, Page } from "puppeteer-core" */

/** @param {Page} page */
export function ready(page) {
  return page.waitForSelector("body.ready");
}

/**
 * Opens the page of a trace.
 * @param {Browser} browser
 * @param {string} address The trace's name, which a fragment may follow.
 * @param {(page: Page) => Promise<void>} use
 */
export function onPageOf(browser, address, use) {
  const [name, fragment = ""] = address.split("#");
  if (!existsSync(file(`${name}.html`))) evtrace("html", `${name}.bin`, "-o", `${name}.html`);
  return visit(browser, `${file(`${name}.html`)}#${fragment}`, async (page) => {
    await ready(page);
    await use(page);
  });
}

/**
 * Like `page.$$eval`, but in one exchange with the browser and not in one for each match.
 * @template T
 * @param {Page} page
 * @param {string} selector
 * @param {(all: Element[], text: string) => T} read It runs in the page, with `text`.
 * @returns {Promise<T>}
 */
export function readAll(page, selector, read, text = "") {
  const [all, argument] = [
    `[...document.querySelectorAll(${JSON.stringify(selector)})]`,
    JSON.stringify(text),
  ];
  return /** @type {Promise<T>} */ (page.evaluate(`(${read})(${all}, ${argument})`));
}

/**
 * Clicks the first match that has some text.
 * @param {Page} page
 * @param {string} selector
 */
export async function click(page, selector, text = "", count = 1) {
  const { x, y } = await readAll(
    page,
    selector,
    (all, wanted) => {
      const found = all.find((one) => one.textContent?.includes(wanted));
      if (!found) throw new Error(`nothing has the text ${wanted}`);
      found.scrollIntoView({ block: "nearest" });
      const { left, top, width, height } = found.getBoundingClientRect();
      return { x: left + width / 2, y: top + height / 2 };
    },
    text,
  );
  await page.mouse.click(x, y, { count });
}

/**
 * @param {Page} page
 * @param {number} from A share of the chart's width.
 * @param {number} to
 */
export async function drag(page, from, to) {
  const { left, top, width } = await readAll(page, "#chart", ([chart]) => {
    chart.scrollIntoView({ block: "center" });
    return chart.getBoundingClientRect().toJSON();
  });
  await page.mouse.move(left + from * width, top + 50);
  await page.mouse.down();
  await page.mouse.move(left + to * width, top + 50, { steps: 2 });
  await page.mouse.up();
}

/**
 * @param {Page} page
 * @param {KeyInput[]} keys
 */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * The nanoseconds that each match stands for.
 * @param {Page} page
 * @param {string} selector
 */
export function amounts(page, selector) {
  return readAll(page, selector, (all) => all.map((one) => Number(one.getAttribute("data-ns"))));
}

/**
 * @param {Page} page
 * @param {string} selector
 */
export function texts(page, selector) {
  return readAll(page, selector, (all) =>
    all.map((one) => (one.textContent ?? "").replace(/\s+/g, " ").trim()),
  );
}

/**
 * The selected time as the address has it, for `evtrace report`.
 * @param {Page} page
 */
export async function timeFilters(page) {
  const fields = new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));
  return ["from", "to"].flatMap((end) => [
    `--${end}`,
    fields.get(end) ?? assert.fail(`the address has no ${end}`),
  ]);
}

/**
 * What is cut off or sticks out of the window. Only flame graphs and markers may shorten a name.
 * @param {Page} page
 */
export function unreadable(page) {
  return readAll(
    page,
    "header *, main :not(.flame *, .marker, #brush-area, svg *, script, option, wbr)",
    (all) =>
      all
        .filter((one) => {
          const isCut =
            getComputedStyle(one).overflowX !== "visible" && one.scrollWidth > one.clientWidth + 1;
          return (
            (one.textContent && isCut) ||
            one.getBoundingClientRect().right > document.documentElement.clientWidth + 1
          );
        })
        .map((one) => one.outerHTML.slice(0, 120)),
  );
}
