// From a metric's points to the line that is drawn. Go does the same for
// figures, and a test holds the two together.

import { meanAndDeviation } from "./runs.js";
/** @import { Value } from "./types.js" */

/**
 * A thinned series also has, for each point, the mean and count of the finite
 * values since the one before.
 * @typedef {object} Series
 * @property {number[]} step
 * @property {Value[]} epoch
 * @property {Value[]} time
 * @property {Value[]} value
 * @property {Value[]} [mean]
 * @property {number[]} [count]
 */

/** @typedef {"step" | "epoch" | "time"} Axis */
/** @typedef {{x: number, y: number, deviation?: number, seeds?: number}} Point y is NaN at a gap */

/** The most points that are each drawn with a dot. So few would only lag if smoothed. */
export const fewPoints = 40;

/**
 * Smooths by an exponential moving average with bias correction,
 * so that it starts at the first value and not at zero.
 * @param {Series} series
 * @param {Axis} axis
 * @param {number} smooth from 0 up to 1
 * @returns {Point[]}
 */
export function smoothedLine(series, axis, smooth) {
  let sum = 0;
  let weight = 0;
  const line = series.value.map((value, i) => {
    const mean = series.mean?.[i] ?? value;
    if (typeof mean === "number") {
      const decay = smooth ** (series.count?.[i] ?? 1);
      sum = decay * sum + (1 - decay) * mean;
      weight = decay * weight + (1 - decay);
    }
    return { x: Number(series[axis][i]), y: typeof value !== "number" ? NaN : smooth > 0 && series.value.length > fewPoints ? sum / weight : value };
  });
  return line.filter(({ x }) => Number.isFinite(x)).sort((a, b) => a.x - b.x);
}

/**
 * The index of the first point at or past x.
 * @param {Point[]} line
 * @param {number} x
 */
export function indexAt(line, x) {
  let [low, high] = [0, line.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = line[middle].x < x ? [middle + 1, high] : [low, middle];
  }
  return low;
}

/**
 * @param {Point[]} line
 * @param {number} x
 * @returns {number} NaN beyond the line's ends
 */
function interpolate(line, x) {
  const i = indexAt(line, x);
  const [before, after] = [line[i - 1], line[i]];
  if (after?.x === x) {
    return after.y;
  }
  return before && after ? before.y + ((after.y - before.y) * (x - before.x)) / (after.x - before.x) : NaN;
}

/**
 * The mean and deviation, at each x of any line, of the lines that have a value there.
 * @param {Point[][]} lines
 * @returns {Point[]}
 */
export function meanLine(lines) {
  const xs = [...new Set(lines.flat().map(({ x }) => x))].sort((a, b) => a - b);
  return xs.map((x) => {
    const values = lines.map((line) => interpolate(line, x)).filter(Number.isFinite);
    const { mean, deviation } = meanAndDeviation(values);
    return { x, y: mean, deviation, seeds: values.length };
  });
}

/**
 * Where each stretch of values that cannot be drawn begins.
 * @param {Series} series
 * @param {Axis} axis
 * @param {boolean} log
 * @returns {{x: number, name: string}[]}
 */
export function gapMarks(series, axis, log) {
  const names = series.value.map((value) => (typeof value !== "number" ? value : !log || value > 0 ? "" : value < 0 ? "< 0" : "0"));
  return names.flatMap((name, i) => (name && name !== names[i - 1] ? [{ x: Number(series[axis][i]), name }] : []));
}
