// Numbers as people read them.

/** @type {[number, string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

/**
 * A length of time to three digits.
 * @param {number} nanos
 */
export function duration(nanos) {
  const rounded = Number(nanos.toPrecision(3));
  const [size, unit] = UNITS.find(([least]) => rounded >= least) ?? [1, "ns"];
  return `${count(rounded >= 1e12 ? Math.round(nanos / size) : rounded / size)} ${unit}`;
}

/**
 * A time since the trace's start.
 * @param {number} nanos
 */
export function offset(nanos) {
  return `${(nanos / 1e9).toLocaleString("en-US", { maximumFractionDigits: 4 })} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  return `${percent.toFixed(percent > 0 && percent < 9.95 ? 1 : 0)}%`;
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
