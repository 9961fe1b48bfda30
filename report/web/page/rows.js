// Unpacks the waits and the cubes into rows, each with ids, a time and an amount.

import { data } from "#page/data.js";
import { sliceStart } from "#page/slices.js";

/**
 * @typedef {object} Rows
 * @property {IdColumns} ids
 * @property {ArrayLike<number>} start
 * @property {ArrayLike<number>} end
 * @property {ArrayLike<number>} amount
 * @property {ArrayLike<number> | null} weight How many like it each row stands for, if they are a sample.
 * @property {boolean} timed
 */

/** @type {Rows[]} */
export const cubes = data.cubes.map(({ timed, ids, first, more, amount }) => ({
  timed,
  ids,
  amount,
  weight: null,
  start: first.map(sliceStart),
  end: first.map((slice, row) => sliceStart(slice + more[row] + 1)),
}));

function unpackWaits() {
  const packed = data.waits;
  const perWait = () => new Float64Array(packed.after.length);
  const perPart = () => new Float64Array(packed.partAfter.length);
  const waits = { start: perWait(), end: perWait(), blocked: perWait(), weight: perWait() };
  const parts = { start: perPart(), end: perPart(), amount: perPart(), weight: perPart() };
  const firstPart = new Int32Array(packed.after.length + 1);
  packed.after.forEach((after, wait) => {
    let time = (waits.start[wait] = (waits.start[wait - 1] ?? 0) + after);
    waits.end[wait] = time + packed.length[wait];
    const [first, end] = [firstPart[wait], (firstPart[wait + 1] = firstPart[wait] + packed.parts[wait])];
    for (let part = first; part < end; part++) {
      parts.start[part] = time + packed.partAfter[part];
      parts.end[part] = time = parts.start[part] + packed.partLength[part];
      waits.blocked[wait] += parts.amount[part] = packed.partLength[part] - packed.partSpared[part];
    }
    const standsFor = packed.standsFor[wait];
    waits.weight[wait] = standsFor === 0 ? 1 : Math.max(0, standsFor) / Math.max(1, waits.blocked[wait]);
    parts.weight.fill(waits.weight[wait], first, end);
  });

  /** @type {IdColumns} */
  const ids = { ...packed.partIds };
  for (const [dimension, ofWait] of Object.entries(packed.ids)) {
    const ofPart = new Int32Array(parts.start.length);
    for (let wait = 0; wait < ofWait.length; wait++) {
      ofPart.fill(ofWait[wait], firstPart[wait], firstPart[wait + 1]);
    }
    ids[/** @type {Dimension} */ (dimension)] = ofPart;
  }
  /** @type {Rows} */
  const rows = { ...parts, ids, timed: true, weight: data.omitted ? parts.weight : null };
  return { waits: { ...waits, firstPart }, parts: rows };
}

/** The parts of wait `n` are the rows from `waits.firstPart[n]` up to the next wait's. */
export const { waits, parts } = unpackWaits();

/**
 * @param {Rows} rows
 * @param {Dimension} dimension
 */
export function column(rows, dimension) {
  const ids = rows.ids[dimension];
  if (!ids) throw new Error(`the rows have no ${dimension}`);
  return ids;
}

/**
 * Whether some of a time lies within a range, as `report --from --to` has it.
 * @param {number} start
 * @param {number} end
 * @param {Times} range
 */
export function overlaps(start, end, { from, to }) {
  return start === end ? from <= start && start <= to : start < to && end > from;
}

/** @type {Map<Rows, {range: Times, amounts: Float64Array}>} */
const latest = new Map();

/**
 * The blocked time of each row that lies within a range.
 * @param {Rows} rows
 * @param {Times | null} range
 */
export function amountsWithin(rows, range) {
  if (!range) return rows.amount;
  const known = latest.get(rows);
  if (known?.range.from === range.from && known.range.to === range.to) return known.amounts;
  const amounts = new Float64Array(rows.amount.length);
  for (let row = 0; row < amounts.length; row++) {
    const within = Math.min(rows.end[row], range.to) - Math.max(rows.start[row], range.from);
    if (within > 0) amounts[row] = (rows.amount[row] / (rows.end[row] - rows.start[row])) * within;
  }
  if (rows === parts) fitCutWaits(amounts, range);
  latest.set(rows, { range, amounts });
  return amounts;
}

/**
 * Merged parts say only roughly when their time was. This makes those of a wait that the range cuts
 * add up to what is left of it.
 * @param {Float64Array} amounts
 * @param {Times} range
 */
function fitCutWaits(amounts, { from, to }) {
  waits.blocked.forEach((blocked, wait) => {
    const within = Math.min(waits.end[wait], to) - Math.max(waits.start[wait], from);
    if (within <= 0 || within >= blocked || blocked !== waits.end[wait] - waits.start[wait]) return;
    const own = amounts.subarray(waits.firstPart[wait], waits.firstPart[wait + 1]);
    const sum = own.reduce((total, amount) => total + amount, 0);
    if (sum > 0) own.forEach((amount, index) => (own[index] = amount * (within / sum)));
  });
}
