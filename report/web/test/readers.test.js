// Reads each export with a tool that people use for it, and compares its numbers with the report's.

import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { after, test } from "node:test";
import { evtrace, file, launch, report, run, sum, visit } from "./support.js";

const SPEEDSCOPE = fileURLToPath(import.meta.resolve("speedscope/dist/release/index.html"));

const browser = await launch("chromium");
after(() => browser.close());

/**
 * @typedef {object} SpeedscopeFile
 * @property {{frames: {name: string}[]}} shared
 * @property {{name: string, events: {type: "O" | "C", frame: number, at: number}[]}[]} profiles
 */

/**
 * Has speedscope import an export and save it in its own format. Returns the time that it gives to
 * each innermost frame.
 * @param {string} trace
 * @param {string[]} args
 */
async function selfTimesInSpeedscope(trace, ...args) {
  evtrace("export", trace, ...args, "-o", "export");
  let saved = "";
  await visit(browser, SPEEDSCOPE, async (page) => {
    const input = await page.waitForSelector("input[type=file]");
    await input?.uploadFile(file("export"));
    const exporter = await page.waitForSelector("::-p-text(Export)");
    // It saves a file by way of a blob's address.
    saved = await page.evaluate(
      (link) =>
        new Promise((resolve) => {
          URL.createObjectURL = (blob) => (resolve(/** @type {Blob} */ (blob).text()), "#");
          HTMLAnchorElement.prototype.click = () => {};
          /** @type {HTMLElement} */ (link).click();
        }),
      exporter,
    );
  });
  /** @type {SpeedscopeFile} */
  const { shared, profiles } = JSON.parse(saved);
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const { events } of profiles) {
    /** @type {string[]} */
    const open = [];
    events.forEach(({ type, frame, at }, index) => {
      const top = open.at(-1);
      if (top !== undefined) times.set(top, (times.get(top) ?? 0) + at - events[index - 1].at);
      if (type === "O") open.push(shared.frames[frame].name);
      else open.pop();
    });
  }
  return times;
}

/**
 * The report's rows for one aspect.
 * @param {string} trace
 * @param {string} aspect
 */
function rowsOf(trace, aspect) {
  const rows = report(trace, aspect).rows.filter((row) => row.blocked_ns > 0);
  return new Map(rows.map((row) => [row.key[0], row.blocked_ns]));
}

/** @param {string[]} args */
function pprof(...args) {
  return run("go", ["tool", "pprof", "-symbolize=none", "-nodefraction=0", ...args, "profile.pb.gz"]);
}

/**
 * The flat column of `pprof -top`.
 * @param {string[]} args
 */
function flatInPprof(...args) {
  const rows = [...pprof("-top", ...args).matchAll(/^ *(\d+)(?:ns)? +(?:\S+ +){4}(.+)$/gm)];
  return new Map(rows.filter((row) => row[1] !== "0").map((row) => [row[2], Number(row[1])]));
}

for (const side of ["holder", "waiter"]) {
  test(`speedscope reads collapsed ${side} stacks`, async () => {
    const times = await selfTimesInSpeedscope("real.bin", "--format", "collapsed", "--by", `${side}-stack`);
    assert.deepEqual(new Map([...times].filter(([, ns]) => ns > 0)), rowsOf("real.bin", `${side}-method`));
  });

  test(`pprof reads ${side} stacks`, () => {
    evtrace("export", "real.bin", "--format", "pprof", "--by", `${side}-stack`, "-o", "profile.pb.gz");
    assert.deepEqual(flatInPprof("-sample_index=delay", "-unit=ns"), rowsOf("real.bin", `${side}-method`));
    assert.equal(sum(flatInPprof("-sample_index=contentions").values()), report("real.bin", "kind").waits);
  });
}

test("pprof sees sample types, files, lines and labels", () => {
  evtrace("export", "shop.bin", "--format", "pprof", "-o", "profile.pb.gz");
  assert.match(pprof("-raw"), /contentions\/count delay\/nanoseconds/);
  assert.deepEqual(
    flatInPprof("-lines", "-unit=ns", "-tagfocus=thread=billing"),
    new Map([["shop.cart.Cart.checkout shop/cart/Cart.java:40", 200e6]]),
  );
  assert.equal(sum(flatInPprof("-unit=ns", "-tagfocus=lock=Stock.take").values()), 55e6);
});

test("speedscope reads the timeline", async () => {
  const times = await selfTimesInSpeedscope("real.bin", "--format", "chrome");
  // It counts in microseconds, which the export rounds to eighths, and puts a slice's arguments after its name.
  const blamed = [...times].filter(([name]) => /^(held in |\[)/.test(name));
  const { blocked_ns } = report("real.bin", "kind");
  const found = 1000 * sum(blamed.map(([, micros]) => micros));
  assert.ok(
    blocked_ns > 0 && Math.abs(found - blocked_ns) < blocked_ns / 1e4,
    `${found} is not ${blocked_ns}`,
  );
});

test("no name costs a reader any time", async () => {
  const { blocked_ns } = report("hostile.bin", "kind");
  assert.equal(
    sum((await selfTimesInSpeedscope("hostile.bin", "--format", "collapsed")).values()),
    blocked_ns,
  );
  evtrace("export", "hostile.bin", "--format", "pprof", "-o", "profile.pb.gz");
  assert.match(pprof("-top", "-unit=ns"), new RegExp(`of ${blocked_ns}ns total`));
});
