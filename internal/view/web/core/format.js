// Numbers as text.

/** @import { Interval } from "./types.js" */

/**
 * Four significant digits, for a value of any size.
 * @param {number} value
 */
export function formatValue(value) {
  const size = Math.abs(value);
  if (Number.isFinite(value) && size !== 0 && (size < 1e-3 || size >= 1e7)) {
    return Number(value.toPrecision(3)).toExponential().replace("+", "");
  }
  return size >= 1000 ? formatCount(Math.round(value)) : String(Number(value.toPrecision(4)));
}

/**
 * Three decimals, so that a column of scores lines up.
 * @param {number} value
 */
export function formatScore(value) {
  return Math.abs(value) < 1000 ? value.toFixed(3) : formatValue(value);
}

/**
 * @param {Interval} interval
 * @param {(value: number) => string} [format]
 */
export function formatInterval({ low, high }, format = formatScore) {
  return `[${format(low)}, ${format(high)}]`;
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 59.5) {
    return `${Number(seconds.toPrecision(2))}s`;
  }
  const whole = Math.round(seconds);
  const parts = [`${Math.floor(whole / 3600)}h`, `${Math.floor(whole / 60) % 60}m`, `${whole % 60}s`];
  return (whole < 3600 ? parts.slice(1) : parts.slice(0, 2)).filter((part) => part[0] !== "0").join(" ");
}

/**
 * Orders text as numbers where both are, and otherwise as a reader would.
 * @param {string} a
 * @param {string} b
 */
export function compareText(a, b) {
  return Number(a) - Number(b) || a.localeCompare(b, "en", { numeric: true });
}
