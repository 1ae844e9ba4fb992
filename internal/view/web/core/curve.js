// One metric's chart, as the reader has it now: the traces in sight, in their colours, zoomed, with a tooltip.

import { formatDuration, formatValue } from "./format.js";
import { tooltipContent } from "./plot.js";
import { logAxis, timeAxis } from "./ticks.js";

/** @typedef {[x: number, y: number, deviation?: number, seeds?: number] | [x: number, y: null, value?: string]} Row */
/** @typedef {{label: string, runs: string[], dash: string}} Trace a run's line, or the mean of several seeds' */
/** @typedef {Trace & {colour: string}} ColouredTrace */
/** @typedef {[from: number, to: number]} Range */

/**
 * @typedef {object} CurveOption
 * @property {{id: string, datasetIndex?: number}[] | null} series whose id is a trace's index and "line", "raw" or "band"
 * @property {[{name: string}]} xAxis
 * @property {[{type: string}]} yAxis
 * @property {object} tooltip
 */

/** An end of a range that was left empty is this far away. */
export const open = 1e300;

/**
 * @param {CurveOption} option
 * @param {Row[][]} datasets
 * @param {Map<number, ColouredTrace>} traces those in sight, by index
 * @param {Range} [range]
 */
export function curveInSight(option, datasets, traces, range) {
  const series = (option.series ?? []).flatMap(({ datasetIndex = 0, ...series }) => {
    const trace = traces.get(Number.parseInt(series.id, 10));
    return trace ? [{ ...series, trace, color: trace.colour, silent: true, data: within(datasets[datasetIndex], range) }] : [];
  });
  const lines = series.filter(({ id }) => id.endsWith("line"));
  const [{ xAxis: [x], yAxis: [y] }, rows] = [option, series.flatMap(({ data }) => data)];
  const zoomed = range ? { ...x, scale: true, min: range[0] > -open ? range[0] : "dataMin", max: range[1] < open ? range[1] : "dataMax", axisLabel: { showMinLabel: false, showMaxLabel: false } } : x;
  const formatX = x.name === "time" ? formatDuration : formatValue;
  /** @type {(points: {axisValue: number}[]) => HTMLElement} */
  const formatter = ([{ axisValue }]) => tooltipContent(`${x.name} ${formatX(axisValue)}`, tooltipRows(lines, axisValue, formatX));
  return {
    lines,
    values: () => [["run", x.name, "value"], ...lines.flatMap(({ trace, data }) => data.map((row) => [trace.label, String(row[0]), formatRow(row)]))],
    option: {
      ...option,
      series,
      xAxis: x.name === "time" ? timeAxis(zoomed, range ? 0 : rows.reduce((end, [x]) => Math.max(end, x), 0)) : zoomed,
      yAxis: y.type === "log" ? logAxis(y, rows.flatMap(([, y]) => y ?? [])) : y,
      tooltip: { ...option.tooltip, formatter },
      toolbox: { show: false },
      brush: { xAxisIndex: 0, seriesIndex: [], transformable: false, brushStyle: { color: "#88888833", borderWidth: 0 } },
    },
  };
}

/** @param {Row} row */
function formatRow(row) {
  return row[1] === null ? (row[2] ?? "") : `${formatValue(row[1])}${row[3] ? ` ± ${formatValue(row[2] ?? 0)} (${row[3]})` : ""}`;
}

/**
 * Keeps the rows at the ends of each stroke that touches the range, so that the other axis fits what is in sight.
 * @param {Row[]} rows
 * @param {Range} [range]
 */
function within(rows, range) {
  return !range ? rows : rows.filter((_, i) => {
    const near = rows.slice(Math.max(i - 1, 0), i + 2).map(([x]) => x);
    return Math.min(...near) <= range[1] && Math.max(...near) >= range[0];
  });
}

/**
 * Each line's point nearest to x, the highest first. It says where that is, if not at x.
 * @param {{trace: ColouredTrace, data: Row[]}[]} lines
 * @param {number} x
 * @param {(x: number) => string} formatX
 * @returns {[string, string, string][]}
 */
function tooltipRows(lines, x, formatX) {
  const reaching = lines.filter(({ data }) => data.length > 0 && data[0][0] <= x && x <= data[data.length - 1][0]);
  const found = reaching.map(({ trace, data }) => ({ trace, row: data.reduce((a, b) => (Math.abs(b[0] - x) < Math.abs(a[0] - x) ? b : a)) }));
  return found.sort((a, b) => (b.row[1] ?? Infinity) - (a.row[1] ?? Infinity)).slice(0, 12).map(({ trace, row }) => {
    const value = formatRow(row);
    return [trace.label, formatX(row[0]) === formatX(x) ? value : `${value} at ${formatX(row[0])}`, trace.colour];
  });
}
