// Round ticks for what is in sight, which changes as runs are hidden and the reader zooms.

import { formatDuration } from "./format.js";

/**
 * Makes an axis one of seconds, with ticks on round minutes or hours.
 * @param {object} axis
 * @param {number} [seconds] where it ends, if it starts at zero
 */
export function timeAxis(axis, seconds = 0) {
  const interval = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400].find((step) => 6 * step >= seconds);
  const ticks = seconds > 45 && interval && { interval, max: Math.ceil(seconds / interval) * interval };
  return { ...axis, ...ticks, axisLabel: { ...Reflect.get(axis, "axisLabel"), formatter: formatTick } };
}

/**
 * Keeps the seconds, and their parts, that ticks close together differ in.
 * @param {number} seconds
 */
function formatTick(seconds) {
  const minutes = Math.floor(seconds / 60);
  const rest = Number((seconds - 60 * minutes).toFixed(4));
  return [minutes > 0 && formatDuration(60 * minutes), (rest > 0 || minutes <= 0) && `${minutes < 0 ? seconds : rest}s`].filter(Boolean).join(" ");
}

/**
 * Gives a log axis more ticks than the powers of ten, between which a loss seldom falls far enough.
 * @param {object} axis
 * @param {number[]} values
 */
export function logAxis(axis, values) {
  const customValues = logTicks(values);
  // The ends are a little wider, or rounding could lose their ticks.
  const ends = customValues.length > 0 && { min: 0.999 * customValues[0], max: 1.001 * customValues[customValues.length - 1] };
  return { ...axis, ...ends, axisLabel: { customValues }, axisTick: { customValues } };
}

/**
 * Round ticks that enclose positive values.
 * @param {number[]} values
 * @returns {number[]}
 */
export function logTicks(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const decades = Math.log10(high) - Math.log10(low);
  if (decades > 1e-9 && decades < 0.3) { // the scale is then nearly even
    const unit = 10 ** Math.floor(Math.log10((high - low) / 6));
    const step = unit * ([1, 2, 5].find((factor) => 6 * factor * unit >= high - low) ?? 10);
    const first = Math.floor(low / step);
    return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
  }
  const steps = decades > 2.5 ? [1] : decades > 1 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  const stride = Math.max(Math.ceil(decades / 7), 1);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)) - stride; power <= Math.log10(high) + stride + 1; power += stride) {
    ticks.push(...steps.map((step) => Number(`${step}e${power}`)));
  }
  const first = ticks.findLastIndex((tick) => tick <= low);
  const last = Math.max(ticks.findIndex((tick) => tick >= high), first + 1);
  return ticks.slice(first, last + 1).filter((tick) => tick > 0 && tick < Infinity);
}
