// Uses the page as a person would. The traces' stories are in tests/src/synthetic/stories.rs.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { MS, evtrace, file, launch, report, visit } from "./support.js";

/** @import { Page } from "playwright-core" */

for (const name of ["shop", "deadlock", "hostile", "storm", "real"]) {
  evtrace("html", `${name}.bin`, "-o", `${name}.html`);
}
evtrace("html", "shop.bin", "--thread", "nobody", "-o", "calm.html");
evtrace("diff", "shop.bin", "slower-shop.bin", "-o", "diff.html");

const browser = await launch();
after(() => browser.close());

/**
 * @param {string} title
 * @param {string} name
 * @param {(page: Page) => Promise<void>} use
 */
function onPage(title, name, use) {
  test(title, () => visit(browser, file(`${name}.html`), use));
}

/**
 * The nanoseconds that each matching element stands for.
 * @param {Page} page
 * @param {string} selector
 */
function amounts(page, selector) {
  return page.locator(selector).evaluateAll((all) => all.map((one) => Number(one.getAttribute("data-ns"))));
}

/** @param {Page} page */
async function selectedMs(page) {
  return (await amounts(page, "#selected"))[0] / MS;
}

/**
 * @param {Page} page
 * @param {string} selector
 */
function texts(page, selector) {
  return page.locator(selector).allTextContents();
}

/**
 * @param {Page} page
 * @param {string[]} keys
 */
async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * @param {Page} page
 * @param {number} from A share of the chart's width.
 * @param {number} to
 */
async function drag(page, from, to) {
  await page.locator("#chart").scrollIntoViewIfNeeded();
  const box = (await page.locator("#chart").boundingBox()) ?? assert.fail("no chart");
  await page.mouse.move(box.x + from * box.width, box.y + box.height / 2);
  await page.mouse.down();
  await page.mouse.move(box.x + to * box.width, box.y + box.height / 2, { steps: 2 });
  await page.mouse.up();
}

onPage("a finding leads to whom that holder blocked", "shop", async (page) => {
  assert.match(await page.locator("h1").innerText(), /^Cart\.checkout at Cart\.java:40 made .* 200 ms/);
  await page.locator("#findings button", { hasText: "Stock.refill" }).click();
  assert.deepEqual(await texts(page, "#waiter-flame .locks"), ["Stock.take 50.0 ms"]);
  await page.locator("#clear").click();
  assert.equal(await selectedMs(page), 265);
});

onPage("the flame graphs filter each other", "shop", async (page) => {
  await page.locator("#holder-flame").getByText("Cart.checkout").click();
  assert.deepEqual(await texts(page, "#waiter-flame .locks"), ["Cart.add 200 ms"]);
  await page.getByLabel("Remove Holder").click();
  await page.locator("#waiter-flame").getByText("Stock.take").click();
  assert.deepEqual(await texts(page, "#holder-flame .locks"), ["Stock.refill 50.0 ms", "[hand-off] 5.00 ms"]);
});

onPage("a flame graph zooms, searches and turns over", "shop", async (page) => {
  await page.locator("#holder-flame").getByText("Stock.refill").dblclick();
  assert.deepEqual(await texts(page, "#holder-flame .locks"), ["Stock.refill 50.0 ms"]);
  await page.getByText("Zoom out").click();
  assert.equal(await page.locator("#holder-flame .locks").count(), 3);

  await press(page, "/");
  await page.keyboard.type("billing");
  assert.equal(await page.locator("#holder-found").innerText(), "75% matches");
  assert.equal(await page.locator(".sought").count(), 2);

  await page.locator("#flame-order").selectOption("root");
  assert.deepEqual((await texts(page, "#waiter-flame .frame")).slice(1, 3), ["Thread.run", "Web.serve"]);
});

onPage("dragging over a time filters every view", "shop", async (page) => {
  await drag(page, 0.9, 0.45);
  assert.equal(await selectedMs(page), 55);
  assert.deepEqual(await amounts(page, "#waiter-flame .locks"), [55 * MS]);
  assert.deepEqual(await amounts(page, '#tree [aria-level="1"]'), [55 * MS]);
  assert.deepEqual(await texts(page, "#lanes .clip"), ["web-2", "batch"]);
  assert.equal(await page.locator("#histogram-title").innerText(), "5 waits for all locks");
  assert.deepEqual(await amounts(page, "#longest tr"), Array(5).fill(11 * MS));
  await drag(page, 0.5, 0.5);
  assert.equal(await selectedMs(page), 265);
});

onPage("lanes show pauses, and select by marker and by thread", "shop", async (page) => {
  assert.deepEqual(await texts(page, "#vm-lanes .head"), [
    "GC pauses30.0 ms",
    "Safepoints30.0 ms",
    "Markers",
  ]);
  await page.getByRole("button", { name: "warm" }).click();
  assert.equal(await selectedMs(page), 55);
  await press(page, "Escape");
  await page.getByLabel("billing caused").click();
  assert.equal(await selectedMs(page), 200);
});

onPage("a lock has its histogram and its longest waits", "shop", async (page) => {
  await page.locator("#lock-list button").first().click();
  assert.equal(await page.getByLabel("20.0 ms to 50.0 ms: 10 waits").count(), 1);
  assert.equal(await page.getByLabel("10.0 ms to 20.0 ms: 0 waits").count(), 1);
  assert.match(
    await page.locator("#longest tr").first().innerText(),
    /21\.0 ms[^]*web-1[^]*95% Cart\.checkout billing/,
  );
});

onPage("what was clicked stays under the pointer", "real", async (page) => {
  for (const selector of ["#holder-flame .locks", "#lock-list button"]) {
    const target = page.locator(selector).first();
    await target.hover();
    const top = () => target.evaluate((element) => element.getBoundingClientRect().top);
    const before = await top();
    await target.click();
    // Scrolling goes by whole pixels.
    assert.ok(Math.abs((await top()) - before) < 1, selector);
    await press(page, "Escape");
  }
});

onPage("the keyboard reaches every view in turn", "shop", async (page) => {
  const views = [
    "findings",
    "legend",
    "chart",
    "lanes",
    "holder-flame",
    "waiter-flame",
    "tree",
    "lock-list",
    "longest",
  ];
  const reached = new Set();
  for (let presses = 0; presses < 60 && !reached.has("longest"); presses++) {
    await press(page, "Tab");
    reached.add(await page.evaluate(() => document.activeElement?.closest("[id]")?.id));
  }
  assert.deepEqual(
    [...reached].filter((id) => views.includes(id)),
    views,
  );
});

onPage("the keyboard selects, zooms and drills down", "shop", async (page) => {
  await page.locator("#chart").focus();
  await press(page, "ArrowRight", ...Array(6).fill("Shift+ArrowRight"));
  assert.equal(await selectedMs(page), 210);
  await press(page, ...Array(9).fill("ArrowRight"));
  assert.equal(await selectedMs(page), 55);
  await press(page, "Escape");

  await page.locator("#holder-flame .root").focus();
  await press(page, "ArrowDown", "ArrowRight", "Enter");
  assert.equal(await selectedMs(page), 50);
  await press(page, "z");
  assert.deepEqual(await texts(page, "#holder-flame .locks"), ["Stock.refill 50.0 ms"]);
  await press(page, "Escape");

  await page.getByRole("treeitem").first().focus();
  await press(page, "ArrowLeft", "ArrowDown", "ArrowRight");
  assert.deepEqual(
    await amounts(page, "[role=treeitem]"),
    [210, 55, 50, 50, 5].map((ms) => ms * MS),
  );
});

onPage("the drill-down agrees with the report under every aspect", "real", async (page) => {
  const aspects = await texts(page, '[aria-label="Level 1"] option:not([value=""])');
  assert.equal(aspects.length, 9);
  for (const aspect of aspects) {
    await page.getByLabel("Level 1").selectOption(aspect);
    const more = page.locator('.more[aria-level="1"]');
    while ((await more.count()) > 0) await more.click();
    const expected = report("real.bin", aspect)
      .rows.map((row) => row.blocked_ns)
      .filter((ns) => ns > 0);
    assert.deepEqual(await amounts(page, '[aria-level="1"]'), expected, aspect);
  }
});

onPage("levels of the drill-down are swapped, removed and added", "shop", async (page) => {
  await page.getByLabel("Level 1").selectOption("waiter-method");
  await page.getByLabel("Level 2").selectOption("");
  await page.getByLabel("Level 3").selectOption("holder-thread");
  assert.deepEqual(await texts(page, "[role=treeitem] .name > span"), [
    "shop.cart.Cart.add",
    "shop.cart.Cart in Cart.add #1",
    "billing",
    "[hand-off]",
    "shop.stock.Stock.take",
  ]);
});

onPage("a folded page has exact totals in every view", "storm", async (page) => {
  const { blocked_ns, waits } = report("storm.bin", "kind");
  assert.deepEqual(await amounts(page, "#selected, .frame.root"), Array(3).fill(blocked_ns));
  assert.equal(await page.locator("#histogram-title").getAttribute("data-waits"), String(waits));
  await drag(page, 0.2, 0.6);
  const [selected, ...roots] = await amounts(page, "#selected, .frame.root");
  const rows = await amounts(page, '#tree [aria-level="1"]');
  assert.ok(selected > 0.3 * blocked_ns && selected < 0.5 * blocked_ns);
  assert.deepEqual([...roots, rows.reduce((sum, ns) => sum + ns)], Array(3).fill(selected));
});

onPage("a deadlock comes first, and opens on its stacks", "deadlock", async (page) => {
  assert.match(await page.locator("main > :first-child").innerText(), /^Deadlock/);
  await page.locator("summary", { hasText: /^north/ }).click();
  assert.ok(await page.getByText("bank.Transfer.out (Transfer.java:10)").isVisible());
});

onPage("names stay text, and within the window", "hostile", async (page) => {
  await page.locator("#holder-flame .locks").nth(1).click();
  await page.locator("#waiter-flame .locks").first().hover();
  assert.match(await page.locator("#tooltip").innerText(), /<\/script><script>/);
  assert.match(await page.locator("#chips").innerText(), /<img src=x/);
  await press(page, "Escape");
  const found = await page.evaluate(() => ({
    injected: "injected" in window,
    images: document.images.length,
    scripts: document.scripts.length,
    overflows: document.documentElement.scrollWidth > innerWidth,
  }));
  assert.deepEqual(found, { injected: false, images: 0, scripts: 3, overflows: false });
});

onPage("a page without waits has no empty views", "calm", async (page) => {
  assert.equal(await page.locator("h1").innerText(), "No thread was seen waiting for a lock.");
  assert.equal(await page.locator("main section").count(), 1);
});

for (const name of ["shop", "diff"]) {
  onPage(`the theme of ${name}.html follows the system and the switch`, name, async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    await page.reload();
    assert.notEqual(await background(), light);
    await page.getByText("Light theme").click();
    assert.equal(await background(), light);
  });
}
