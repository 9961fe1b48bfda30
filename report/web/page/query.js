// Sums over the cubes. A question goes to the first cube that has every dimension it needs.

import { data } from "#page/data.js";

/**
 * @param {Dimension[]} dimensions
 * @param {Filter} filter
 * @param {boolean} timed
 */
function cubeFor(dimensions, filter, timed) {
  const needed = [...dimensions, ...filter.choices.keys()];
  const found = data.cubes.find(
    (cube) => (cube.timed || !timed) && needed.every((dimension) => cube.dimensions.includes(dimension)),
  );
  if (!found) throw new Error(`no cube has ${needed.join(", ")}`);
  return found;
}

/**
 * Whether coordinates agree with every choice of a filter.
 * @param {Partial<Coordinates>} at
 * @param {Filter} filter
 */
export function isAdmitted(at, filter) {
  for (const [dimension, { ids }] of filter.choices) {
    const id = at[dimension];
    if (id !== undefined && !ids.has(id)) return false;
  }
  return true;
}

/**
 * @param {Cube} cube
 * @param {Filter} filter
 * @param {(at: Coordinates, row: number[]) => void} visit
 */
function eachRow(cube, filter, visit) {
  for (const row of cube.rows) {
    const at = /** @type {Coordinates} */ ({});
    cube.dimensions.forEach((dimension, index) => (at[dimension] = row[index]));
    if (isAdmitted(at, filter)) visit(at, row);
  }
}

/**
 * The rows of a cube that match a filter, each with its sum over the filter's range.
 * @param {Cube} cube
 * @param {Filter} filter
 */
export function sumsOf(cube, filter) {
  const { from, to } = filter.range ?? { from: 0, to: Infinity };
  /** @type {{at: Coordinates, sum: number}[]} */
  const found = [];
  eachRow(cube, filter, (at, row) => {
    let sum = 0;
    for (let index = cube.dimensions.length; index < row.length; index += 2) {
      if (row[index] >= from && row[index] < to) sum += row[index + 1];
    }
    if (sum > 0) found.push({ at, sum });
  });
  return found;
}

/**
 * Blocked time in rows that tell at least these dimensions apart.
 * @param {Dimension[]} dimensions
 * @param {Filter} filter
 */
export function blockedRows(dimensions, filter) {
  return sumsOf(cubeFor(dimensions, filter, filter.range !== null), filter);
}

/**
 * Blocked time for each id of a dimension, largest first.
 * @param {Dimension} dimension
 * @param {Filter} filter
 */
export function blockedBy(dimension, filter) {
  return ranked(blockedRows([dimension], filter), ({ at }) => at[dimension]);
}

/**
 * Blocked time in each slice of the whole trace, for each id of a dimension.
 * @param {Dimension} dimension
 * @param {Filter} filter
 * @param {(id: number) => number} merge Gives ids that share a series the same key.
 */
export function seriesBy(dimension, filter, merge = (id) => id) {
  const cube = cubeFor([dimension], filter, true);
  /** @type {Map<number, number[]>} */
  const all = new Map();
  eachRow(cube, filter, (at, row) => {
    const key = merge(at[dimension]);
    const series = all.get(key) ?? new Array(data.slices).fill(0);
    all.set(key, series);
    for (let index = cube.dimensions.length; index < row.length; index += 2) {
      series[row[index]] += row[index + 1];
    }
  });
  return all;
}

/**
 * Adds up rows by a key, largest first.
 * @template {{sum: number}} Row
 * @template Key
 * @param {Row[]} rows
 * @param {(row: Row) => Key} keyOf
 */
export function ranked(rows, keyOf) {
  /** @type {Map<Key, {key: Key, sum: number, rows: Row[]}>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    const group = groups.get(key) ?? { key, sum: 0, rows: [] };
    groups.set(key, group);
    group.sum += row.sum;
    group.rows.push(row);
  }
  return [...groups.values()].sort((a, b) => b.sum - a.sum);
}

/** @param {{sum: number}[]} rows */
export function totalOf(rows) {
  return rows.reduce((total, row) => total + row.sum, 0);
}
