// Numbers as people read them.

import { data } from "#page/data.js";

/** @type {[number, string][]} */
const UNITS = [
  [1e3, "µs"],
  [1e6, "ms"],
];

/**
 * A length of time to three digits, as the command prints it.
 * @param {number} nanos
 */
export function duration(nanos) {
  if (nanos < 999.5) return `${Math.round(nanos)} ns`;
  const [size, unit] = UNITS.find(([candidate]) => nanos < 999.5 * candidate) ?? [1e9, "s"];
  const value = nanos / size;
  return `${value < 99.95 ? value.toPrecision(3) : count(Math.round(value))} ${unit}`;
}

/**
 * The mark of an estimate.
 * @param {boolean} exact
 */
export function about(exact) {
  return exact ? "" : "≈";
}

/** @param {Amount} amount */
export function blockedTime({ sum, exact }) {
  return about(exact) + duration(sum);
}

/**
 * A time on the axis, as time since the start of the recording.
 * @param {number} nanos
 */
export function offset(nanos) {
  return `${((data.start + nanos) / 1e9).toLocaleString("en-US", { maximumFractionDigits: 4 })} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 1) return "<1%";
  return percent > 99 && whole - part >= 1 ? ">99%" : `${percent.toFixed(0)}%`;
}

/** @param {number} number */
export function count(number) {
  return number.toLocaleString("en-US");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * The least of 1, 2, 5, 10, 20 and so on, at any scale, that is not below a value.
 * @param {number} value
 */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}
