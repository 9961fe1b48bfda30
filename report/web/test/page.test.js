// Uses the page as a person would. The traces' stories are in tests/src/synthetic.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after, test } from "node:test";
import { assertLikeReport } from "./figures.js";
import { amounts, click, drag, onPageOf, press, readAll, texts, timeFilters, unreadable } from "./person.js";
import { MS, evtrace, file, launch, report, sum, visit } from "./support.js";

/** @import { Page } from "puppeteer-core" */

const browser = await launch("chromium");
after(() => browser.close());

/**
 * @param {string} title
 * @param {string} address
 * @param {(page: Page) => Promise<void>} use
 */
function onPage(title, address, use) {
  test(title, () => onPageOf(browser, address, use));
}

/** @param {Page} page */
async function selectedMs(page) {
  return (await amounts(page, "#selected"))[0] / MS;
}

/**
 * @param {Page} page
 * @param {number} level
 * @param {string} aspect
 */
function setLevel(page, level, aspect) {
  return page.select(`[aria-label="Level ${level}"]`, aspect);
}

onPage("findings and the flame graphs lead to who blocked whom", "shop", async (page) => {
  await click(page, "#findings [data-family]");
  assert.deepEqual(
    [await selectedMs(page), await texts(page, "#findings .cost b")],
    [210, ["210 ms", "55.0 ms"]],
  );
  await click(page, "#findings li:nth-child(2) [data-cause]");
  assert.deepEqual(await texts(page, "#waiter-flame .locking"), ["Stock.take 50.0 ms"]);
  await click(page, "#holder-flame .frame", "Cart.checkout");
  assert.deepEqual(await texts(page, "#waiter-flame .locking"), ["Cart.add 200 ms"]);
  await click(page, ".chip", "Holder");
  await click(page, "#waiter-flame .frame", "Stock.take");
  assert.deepEqual(await texts(page, "#holder-flame .locking"), [
    "Stock.refill 50.0 ms",
    "[hand-off] 5.00 ms",
  ]);
});

onPage("a zoom ends with its selection, and one key clears the whole view", "shop", async (page) => {
  await click(page, "#holder-flame .frame", "Stock.refill", 2);
  assert.deepEqual(await texts(page, "#holder-flame .locking"), ["Stock.refill 50.0 ms"]);
  await drag(page, 0, 0.9);
  assert.equal((await texts(page, "#holder-flame .locking")).length, 3);

  await press(page, "/");
  await page.keyboard.type("billing");
  assert.deepEqual(await texts(page, "#holder-found, #waiter-found"), ["75% matches", "no match"]);
  await click(page, "#set-aside");
  await press(page, "Escape");
  assert.deepEqual([await selectedMs(page), await texts(page, ".chip, .sought, .faded")], [265, []]);
});

onPage("with the root on top, only frames without selected time fade", "shop#top=root", async (page) => {
  await click(page, "#waiter-flame .frame", "Stock.take");
  assert.deepEqual(await texts(page, "#waiter-flame .faded"), ["Cart.add 210 ms"]);
  await page.select("#flame-order", "locking");
  assert.equal(await selectedMs(page), 55);
});

onPage("hand-off leads to its locks, and can be set aside", "shop", async (page) => {
  await click(page, "#legend button", "[hand-off]");
  assert.deepEqual(await texts(page, "#hand-off:not([hidden]) li"), [
    "shop.cart.Cart in Cart.add 10.0 ms, 5% of its waiting",
    "shop.stock.Stock in Stock.take 5.00 ms, 9% of its waiting",
  ]);
  await click(page, "#hand-off button", "Stock");
  assert.deepEqual(await texts(page, "#holder-flame .locking"), ["Stock.refill 50.0 ms"]);
  await click(page, ".chip", "Lock");
  assert.deepEqual(await amounts(page, "#lock-list button"), [200 * MS, 50 * MS]);
});

onPage("holders show what they were doing, and libraries are folded", "service", async (page) => {
  const doing = ["Net.poll", "BufferedInputStream.read +1", "PriceClient.fetchAll"];
  assert.deepEqual(await texts(page, "#holder-flame .doing"), doing);
  const tops = await readAll(page, "#holder-flame :is(.doing, .locking)", (all) =>
    all.map((one) => one.getBoundingClientRect().top),
  );
  assert.ok(tops[0] < tops[2] && tops[2] < tops[3]);
  assert.ok((await texts(page, "#holder-flame .caller:not(.app)")).includes("Thread.run +3"));
  assert.deepEqual(await texts(page, "#holder-flame .caller.app"), [
    "OrderController.placeOrder",
    "OrderController.listOrders",
  ]);

  await page.type("#search", "doDispatch");
  assert.ok((await texts(page, ".sought")).includes("DispatcherServlet.doDispatch +3"));
  await click(page, "#fold");
  assert.ok((await texts(page, ".sought")).includes("DispatcherServlet.doDispatch"));
});

onPage("lanes show pauses and lost events, and the page warns of those", "service", async (page) => {
  assert.deepEqual(await texts(page, "#vm-lanes .head"), [
    "GC pauses36.0 ms",
    "Safepoints36.0 ms",
    "Lost events",
  ]);
  assert.match((await texts(page, ".trust"))[0], /^Read this with care\..* 7 events/);
});

onPage("a lock has its histogram and its longest waits", "shop", async (page) => {
  await click(page, "#longest .name", "Cart");
  assert.deepEqual(await texts(page, '[aria-label="20.0 ms to 50.0 ms: 10 waits"] b, #histogram-title'), [
    "10 waits",
    "10",
  ]);
  assert.match((await texts(page, "#longest tr"))[0], /21\.0 ms.*web-1.*95% Cart\.checkout billing/);
});

onPage("the keyboard selects, zooms and drills down", "shop", async (page) => {
  await page.focus("#chart");
  await press(page, "ArrowRight");
  await page.keyboard.down("Shift");
  await press(page, ...Array(6).fill("ArrowRight"));
  await page.keyboard.up("Shift");
  assert.equal(await selectedMs(page), 210);
  await press(page, ...Array(9).fill("ArrowRight"));
  assert.equal(await selectedMs(page), 55);
  await press(page, "Escape");

  await page.focus("#holder-flame .locking");
  await press(page, "ArrowRight", "ArrowDown", "ArrowUp", "Enter", "z");
  assert.deepEqual(
    [await selectedMs(page), await texts(page, "#holder-flame .locking")],
    [50, ["Stock.refill 50.0 ms"]],
  );
  await press(page, "Escape");

  await page.focus("[role=treeitem]");
  await press(page, "ArrowLeft", "ArrowDown", "ArrowRight");
  assert.deepEqual(
    await amounts(page, "[role=treeitem]"),
    [210, 55, 50, 50, 5].map((ms) => ms * MS),
  );
  await press(page, "ArrowDown", "Enter");
  assert.deepEqual(await texts(page, ".chip b"), ["Lock", "Holder"]);
});

onPage("levels of the drill-down are swapped, removed and added", "shop", async (page) => {
  await setLevel(page, 1, "waiter-method");
  await setLevel(page, 2, "");
  await setLevel(page, 3, "holder-thread");
  assert.deepEqual(await texts(page, "[role=treeitem] .name > span"), [
    "shop.cart.Cart.add",
    "shop.cart.Cart in Cart.add #1",
    "billing",
    "[hand-off]",
    "shop.stock.Stock.take",
  ]);
});

onPage("a JVM's trace agrees with the report under every aspect", "real", async (page) => {
  const aspects = await texts(page, '[aria-label="Level 1"] option:not([value=""])');
  assert.equal(aspects.length, 9);
  for (const aspect of aspects) {
    await setLevel(page, 1, aspect);
    while (await page.$('.more[aria-level="1"]')) await click(page, '.more[aria-level="1"]');
    const expected = report("real.bin", aspect)
      .rows.map((row) => row.blocked_ns)
      .filter((ns) => ns > 0);
    assert.deepEqual(await amounts(page, '[aria-level="1"]'), expected, aspect);
  }

  for (const selector of ["#holder-flame .locking", "#waiter-flame .locking", "#lock-list button"]) {
    const top = () => readAll(page, selector, ([element]) => element.getBoundingClientRect().top);
    await readAll(page, selector, ([element]) => element.scrollIntoView({ block: "center" }));
    const before = await top();
    await click(page, selector);
    assert.ok(Math.abs((await top()) - before) < 1, `${selector} moved away from the pointer`);
    await press(page, "Escape");
  }
});

onPage(
  "a holder's selection is the report's --include",
  "service#cause=com.example.shop.pricing.PriceCache.reload",
  async (page) => {
    await assertLikeReport(page, "service.bin", ["--include", "reload"], "#holder-flame", "#legend");
  },
);

onPage("a sampled page is exact where it says so, and near elsewhere", "storm#frames=all", async (page) => {
  assert.ok(statSync(file("storm.html")).size < 10e6);
  assert.match((await texts(page, "#sampled"))[0], /of the 250,000 waits/);
  await drag(page, 0.2, 0.6);
  const times = await timeFilters(page);
  const expected = report("storm.bin", "lock", ...times);
  assert.deepEqual(
    await amounts(page, "#selected, #holder-total, #waiter-total"),
    Array(3).fill(expected.blocked_ns),
  );
  assert.deepEqual(await texts(page, "#histogram-title, #longest-note"), [
    `${expected.waits.toLocaleString("en-US")} waits`,
    "",
  ]);
  assert.deepEqual(
    await amounts(page, "#longest tr"),
    expected.worst.map(({ blocked_ns }) => blocked_ns),
  );
  assert.deepEqual(await texts(page, "#other"), []);

  await click(page, "#lanes .waited:enabled");
  const [thread] = await texts(page, ".chip:last-child .breakable");
  const ofThread = report("storm.bin", "lock", ...times, "--thread", thread);
  const [estimate] = await amounts(page, '#tree [aria-level="1"]');
  assert.match((await texts(page, "#tree .sum"))[0], /^≈/);
  assert.ok(Math.abs(estimate - ofThread.rows[0].blocked_ns) < 0.03 * ofThread.blocked_ns);

  await press(page, "Escape", "/");
  await page.keyboard.sendCharacter("layer1.Service3");
  await press(page, "Enter");
  const isInSight = await readAll(page, ".sought:focus", ([match]) => {
    const { left, top } = match.getBoundingClientRect();
    return document.elementFromPoint(left + 1, top + 9)?.closest(".frame") === match;
  });
  assert.ok(isInSight);
});

onPage(
  "[other] has the time of the locks without a name, and can be selected",
  "many-locks",
  async (page) => {
    const { blocked_ns, rows } = report("many-locks.bin", "lock");
    assert.deepEqual(
      [(await texts(page, "#tree .name"))[0], sum(await amounts(page, '[aria-level="1"]'))],
      ["[other]", blocked_ns],
    );
    await click(page, "#tree .link");
    const [waits] = await texts(page, "#histogram-title");
    const lightest = rows.slice(-Number(waits.replace(/\D/g, "")));
    assert.deepEqual(await amounts(page, "#selected"), [sum(lightest.map((row) => row.blocked_ns))]);
  },
);

onPage("a deadlock comes first, and opens on its stacks", "deadlock", async (page) => {
  await page.setViewport({ width: 390, height: 800 });
  assert.deepEqual(await texts(page, ".findings > :first-child :is(.kind, h3)"), [
    "deadlock",
    "north",
    "south",
  ]);
  await click(page, "summary", "waits for bank.Checking");
  assert.match((await texts(page, "[open] pre"))[0], /^bank\.Transfer\.out \(Transfer\.java:10\)/);
  assert.deepEqual(await unreadable(page), []);
});

onPage("names stay text, and within the window", "hostile", async (page) => {
  await click(page, "#holder-flame .locking", "<img");
  await page.hover("#waiter-flame .locking");
  assert.match((await texts(page, "#tooltip"))[0], /<\/script><script>|<img src=x/);
  assert.match((await texts(page, "#chips"))[0], /<img src=x|injected/);
  await press(page, "Escape");
  const found = await page.evaluate(() => [
    "injected" in window,
    document.images.length,
    document.scripts.length,
  ]);
  assert.deepEqual([found, await unreadable(page)], [[false, 0, 3], []]);
});

onPage(
  "an address that suits no trace shows what it asks for",
  "shop#from=x&to=-4&lock=gone&holder-frame=.&waiter-zoom=lf.999&by=no",
  async (page) => {
    assert.deepEqual(
      [await selectedMs(page), await texts(page, ".chip b")],
      [0, ["Time", "Holder", "Lock", "Waiter zoom"]],
    );
  },
);

onPage("a page without waits has no empty views", "calm", async (page) => {
  assert.deepEqual(await texts(page, "h1, h2"), ["No findings: no thread was seen waiting for another."]);
});

test("spans show without any waits, and a link to one that is missing says so", () => {
  evtrace("html", "requests.bin", "--span", "lookup", "-o", "lookups.html");
  return onPageOf(browser, "lookups#span=order-7", async (page) => {
    assert.deepEqual(await texts(page, "#span-note, article:not([hidden]) :is(h3, button:not([hidden]))"), [
      "This page has no span “order-7”. This is the slowest:",
      "lookup 12 took 12.0 ms",
    ]);
  });
});

test("the theme of a diff follows the system and the switch", () => {
  evtrace("diff", "shop.bin", "slower-shop.bin", "-o", "diff.html");
  return visit(browser, file("diff.html"), async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await page.reload();
    assert.notEqual(await background(), light);
    await click(page, "#theme", "Light theme");
    assert.equal(await background(), light);
  });
});
