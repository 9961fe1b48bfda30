// Runs evtrace and the browsers for the tests. scripts/check-web sets EVTRACE and TRACES.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @import { Browser, Page } from "puppeteer-core" */

export const MS = 1e6;

/** @param {string} name */
function setting(name) {
  return process.env[name] ?? assert.fail(`${name} is not set; run scripts/check-web`);
}

/**
 * The path of a trace, or of a result beside the traces.
 * @param {string} name
 */
export function file(name) {
  return join(setting("TRACES"), name);
}

/**
 * Runs a program in the folder of the traces, and returns its output.
 * @param {string} program
 * @param {string[]} args
 */
export function run(program, args) {
  return execFileSync(program, args, { cwd: file(""), encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}

/** @param {string[]} args */
export function evtrace(...args) {
  return run(setting("EVTRACE"), args);
}

/**
 * @typedef {object} Report
 * @property {number} blocked_ns
 * @property {number} waits
 * @property {{key: string[], blocked_ns: number, waits: number}[]} rows
 * @property {{blocked_ns: number}[]} worst
 */

/** @type {Map<string, Report>} */
const reports = new Map();

/**
 * @param {string} trace
 * @param {string} by
 * @param {string[]} filters
 * @returns {Report}
 */
export function report(trace, by, ...filters) {
  const args = ["report", trace, "--by", by, "--worst", "10", "--format", "json", ...filters];
  const known = reports.get(String(args)) ?? JSON.parse(evtrace(...args));
  reports.set(String(args), known);
  return known;
}

/** @param {Iterable<number>} numbers */
export function sum(numbers) {
  return [...numbers].reduce((total, number) => total + number, 0);
}

const BROWSERS = {
  chromium: {
    browser: "chrome",
    variable: "CHROMIUM",
    programs: ["chromium", "chromium-browser", "google-chrome"],
  },
  firefox: { browser: "firefox", variable: "FIREFOX", programs: ["firefox-esr", "firefox"] },
};

/** @param {keyof typeof BROWSERS} name */
export function launch(name) {
  const { browser, variable, programs } = BROWSERS[name];
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => programs.map((program) => join(folder, program)));
  const executablePath = process.env[variable] ?? onPath.find((path) => existsSync(path));
  assert.ok(executablePath, `no ${name} on PATH; install it, or set ${variable}`);
  if (browser === "firefox") return puppeteer.launch({ browser, executablePath });
  // Chromium refuses to start its sandbox as root.
  const sandbox = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update", ...sandbox],
  });
}

/**
 * Opens a file, and fails if it has an error or asks for anything but files.
 * @param {Browser} browser
 * @param {string} path It may end with a fragment.
 * @param {(page: Page) => Promise<void>} use
 */
export async function visit(browser, path, use) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on(
    "request",
    (request) => /^(file|blob|data|about):/.test(request.url()) || faults.push(request.url()),
  );
  try {
    await page.setViewport({ width: 1280, height: 900 });
    const [name, fragment] = path.split("#");
    await page.goto(pathToFileURL(name).href + (fragment ? `#${fragment}` : ""));
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}
