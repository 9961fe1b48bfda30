// Answers questions about blocked time: from the first cube that can, or else from the waits.
// Where those are a sample, the answer is an estimate, scaled to the exact total if a cube has that.

import { ID_COUNTS, data } from "#page/data.js";
import { amountsWithin, column, cubes, overlaps, parts, waits } from "#page/rows.js";
import { sliceAt, sliceStart } from "#page/slices.js";

/** @import { Rows } from "#page/rows.js" */

/** @type {Filter} */
export const EVERYTHING = { range: null, tests: [] };

/**
 * @param {Dimension} dimension
 * @param {(id: number) => boolean} admits
 * @returns {Test}
 */
export function testOf(dimension, admits) {
  return { dimension, mask: Uint8Array.from({ length: ID_COUNTS[dimension] }, (_, id) => +admits(id)) };
}

/**
 * @param {Dimension[]} dimensions
 * @param {Filter} filter
 * @param {boolean} timed
 */
function cubeFor(dimensions, filter, timed = filter.range !== null) {
  const needed = [...dimensions, ...filter.tests.map((test) => test.dimension)];
  const counts = needed.includes("bin");
  return cubes.find(
    ({ ids, timed: hasTime }) =>
      (hasTime || !timed) && "bin" in ids === counts && needed.every((dimension) => dimension in ids),
  );
}

/**
 * @param {Rows} rows
 * @param {Filter} filter
 */
function admitter(rows, { tests }) {
  const columns = tests.map(({ dimension }) => column(rows, dimension));
  return (/** @type {number} */ row) => {
    for (let index = 0; index < tests.length; index++) {
      if (tests[index].mask[columns[index][row]] === 0) return false;
    }
    return true;
  };
}

/**
 * @param {Rows} rows
 * @param {Filter} filter
 * @param {(row: number, amount: number) => void} visit
 */
function eachRow(rows, filter, visit) {
  const [admits, amounts, { weight }] = [admitter(rows, filter), amountsWithin(rows, filter.range), rows];
  for (let row = 0; row < amounts.length; row++) {
    if (amounts[row] > 0 && admits(row)) visit(row, weight ? amounts[row] * weight[row] : amounts[row]);
  }
}

/** @param {ArrayLike<number>} numbers */
export function sumOf(numbers) {
  let sum = 0;
  for (let index = 0; index < numbers.length; index++) sum += numbers[index];
  return sum;
}

/**
 * @param {Filter} filter
 * @returns {Amount}
 */
export function blocked(filter) {
  const rows = cubeFor([], filter) ?? parts;
  let sum = 0;
  eachRow(rows, filter, (_, amount) => (sum += amount));
  return { sum, exact: !rows.weight };
}

/**
 * Blocked time by a key that each id of a dimension has, largest first. `id` is the key's heaviest.
 * @template Key
 * @param {Dimension} dimension
 * @param {Filter} filter
 * @param {(id: number) => Key} keyOf
 */
export function blockedBy(dimension, filter, keyOf) {
  const rows = cubeFor([dimension], filter) ?? parts;
  const [ids, sums] = [column(rows, dimension), new Float64Array(ID_COUNTS[dimension])];
  eachRow(rows, filter, (row, amount) => (sums[ids[row]] += amount));
  const scale = rows.weight && cubeFor([], filter) ? blocked(filter).sum / sumOf(sums) : 1;

  /** @type {Map<Key, Amount & {key: Key, id: number, ids: number[]}>} */
  const groups = new Map();
  sums.forEach((sum, id) => {
    if (sum === 0) return;
    const key = keyOf(id);
    const group = groups.get(key) ?? { key, id, ids: [], sum: 0, exact: !rows.weight };
    groups.set(key, group);
    group.sum += sum * scale;
    group.ids.push(id);
    if (sum > sums[group.id]) group.id = id;
  });
  return [...groups.values()].sort((a, b) => b.sum - a.sum);
}

/**
 * Splits the blocked time of a dimension's ids by holder, into a few layers.
 * @param {Dimension} dimension
 * @param {Filter} filter
 * @param {ArrayLike<number>} layerOfSite
 * @param {number} layers
 * @returns {(ids: number[]) => number[]} The time of some ids in each layer.
 */
export function layersBy(dimension, filter, layerOfSite, layers) {
  const rows = cubeFor([dimension, "holder"], filter) ?? parts;
  const [ids, holders] = [column(rows, dimension), column(rows, "holder")];
  const sums = new Float64Array(ID_COUNTS[dimension] * layers);
  eachRow(rows, filter, (row, amount) => (sums[ids[row] * layers + layerOfSite[holders[row]]] += amount));
  return (wanted) =>
    Array.from({ length: layers }, (_, layer) => sumOf(wanted.map((id) => sums[id * layers + layer])));
}

/**
 * @param {Rows} rows
 * @param {Test[]} tests
 * @param {(row: number) => number[] | undefined} seriesOf
 */
function spread(rows, tests, seriesOf) {
  eachRow(rows, { range: null, tests }, (row, amount) => {
    const [series, start, end] = [seriesOf(row), rows.start[row], rows.end[row]];
    if (!series || end === start) return;
    for (let slice = sliceAt(start); slice < data.slices && sliceStart(slice) < end; slice++) {
      const within = Math.min(end, sliceStart(slice + 1)) - Math.max(start, sliceStart(slice));
      series[slice] += (amount / (end - start)) * within;
    }
  });
}

/**
 * Blocked time in each slice of the whole trace, in `count` series.
 * @param {Dimension} dimension
 * @param {Filter} filter
 * @param {number} count
 * @param {(id: number) => number} seriesOf The series of an id, or -1 for none.
 */
export function seriesBy(dimension, filter, count, seriesOf) {
  const rows = cubeFor([dimension], filter, true) ?? parts;
  /** @type {number[][]} The ids without a series, and the exact total, come last. */
  const all = Array.from({ length: count + 2 }, () => new Array(data.slices).fill(0));
  const ofId = Array.from({ length: ID_COUNTS[dimension] }, (_, id) => all[seriesOf(id)] ?? all[count]);
  const ids = column(rows, dimension);
  spread(rows, filter.tests, (row) => ofId[ids[row]]);

  const totals = rows.weight && cubeFor([], filter, true);
  if (totals) {
    const [exact, estimates] = [all[count + 1], all.slice(0, count + 1)];
    spread(totals, filter.tests, () => exact);
    exact.forEach((total, slice) => {
      const estimate = sumOf(estimates.map((series) => series[slice]));
      for (const series of estimates) series[slice] *= estimate > 0 ? total / estimate : 0;
    });
  }
  return { series: all.slice(0, count), exact: !rows.weight };
}

/**
 * Visits each of the page's waits that has a part in the selection, with the time of those parts.
 * @param {Filter} filter
 * @param {(wait: number, time: number) => void} visit
 */
export function eachWait(filter, visit) {
  const { range } = filter;
  const [admits, amounts] = [admitter(parts, filter), amountsWithin(parts, range)];
  for (let wait = 0; wait < waits.start.length; wait++) {
    if (range && !overlaps(waits.start[wait], waits.end[wait], range)) continue;
    let [time, isSelected] = [0, false];
    for (let part = waits.firstPart[wait]; part < waits.firstPart[wait + 1]; part++) {
      if (!admits(part) || (range && !overlaps(parts.start[part], parts.end[part], range))) continue;
      time += amounts[part];
      isSelected = true;
    }
    if (isSelected) visit(wait, time);
  }
}

/**
 * The parts of a wait that are in the selection, each with its time there.
 * @param {number} wait
 * @param {Filter} filter
 */
export function partsOf(wait, filter) {
  const [admits, amounts] = [admitter(parts, filter), amountsWithin(parts, filter.range)];
  return Array.from({ length: data.waits.parts[wait] }, (_, index) => waits.firstPart[wait] + index)
    .filter((part) => amounts[part] > 0 && admits(part))
    .map((part) => ({ part, time: amounts[part] }));
}

/**
 * The number of selected waits in each bin, by their whole length.
 * @param {Filter} filter
 */
export function waitsByBin(filter) {
  const counts = data.bins.map(() => 0);
  const cube = cubeFor(["bin"], filter);
  if (cube) {
    const [admits, bins, { range }] = [admitter(cube, filter), column(cube, "bin"), filter];
    for (let row = 0; row < bins.length; row++) {
      const isInRange = !range || overlaps(cube.start[row], cube.end[row], range);
      if (isInRange && admits(row)) counts[bins[row]] += cube.amount[row];
    }
  } else {
    eachWait(filter, (wait) => {
      let bin = 0;
      while (data.bins[bin + 1] <= waits.blocked[wait]) bin++;
      counts[bin] += waits.weight[wait];
    });
  }
  return { counts: counts.map(Math.round), exact: cube !== undefined || !parts.weight };
}
