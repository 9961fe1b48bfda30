// Runs evtrace and Chromium for the tests. scripts/check-web sets EVTRACE and TRACES.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { Browser, Page } from "playwright-core" */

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
 * @param {string} trace
 * @param {string} by
 * @returns {{blocked_ns: number, waits: number, rows: {key: string[], blocked_ns: number}[]}}
 */
export function report(trace, by) {
  return JSON.parse(evtrace("report", trace, "--by", by, "--format", "json"));
}

export function launch() {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  assert.ok(executablePath, "no chromium on PATH; install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Opens a file without a network, and fails if it has an error or asks for anything but files.
 * @param {Browser} browser
 * @param {string} path
 * @param {(page: Page) => Promise<void>} use
 */
export async function visit(browser, path, use) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => /^(file|blob|data):/.test(request.url()) || faults.push(request.url()));
  try {
    await page.goto(pathToFileURL(path).href);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}
