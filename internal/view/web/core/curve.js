// One metric's chart, as an ECharts option.

import { formatDuration, formatValue } from "./format.js";
import { fewPoints, indexAt } from "./lines.js";
import { axisStyle, timeTicks, tooltip, tooltipContent } from "./plot.js";
/** @import { Axis, Point } from "./lines.js" */
/** @import { Theme } from "./theme.js" */

/**
 * A Trace is one run's line, or the mean of several seeds'.
 * @typedef {object} Trace
 * @property {string} label
 * @property {string} colour
 * @property {number[] | "solid"} dash
 * @property {Point[]} line
 * @property {Point[]} raw is drawn faintly behind a line that is smoothed
 * @property {{x: number, name: string}[]} marks
 */

/** @typedef {{axis: Axis, log: boolean, range?: [number, number]}} Axes */

const maxMarks = 20;

/**
 * @param {Trace[]} traces
 * @param {Axes} axes
 * @param {Theme} theme
 */
export function curveOption(traces, { axis, log, range }, theme) {
  /** @type {(line: Point[]) => Point[]} with a point more at each end, so that the line reaches the edge */
  const visible = (line) => (range ? line.slice(Math.max(indexAt(line, range[0]) - 1, 0), indexAt(line, range[1]) + 1) : line);
  /** @type {(y: number) => boolean} */
  const drawable = (y) => Number.isFinite(y) && (!log || y > 0);
  const series = traces.flatMap((trace) => traceSeries({ ...trace, line: visible(trace.line), raw: visible(trace.raw) }, drawable));
  const formatX = axis === "time" ? formatDuration : formatValue;
  const ticks = log ? logTicks(series.flatMap(({ data }) => data.map(([, y]) => y ?? NaN)).filter(drawable)) : [];
  return {
    series,
    grid: { left: 52, right: 16, top: 12, bottom: 42 },
    xAxis: {
      ...axisStyle(theme, formatX, range && { showMinLabel: false, showMaxLabel: false }),
      name: axis,
      min: range?.[0],
      max: range?.[1],
      ...(axis === "time" && !range && timeTicks(Math.max(...traces.map(({ line }) => line.at(-1)?.x ?? 0)))),
      splitLine: { show: false },
      axisPointer: { snap: false },
    },
    yAxis: ticks.length === 0 ? { ...axisStyle(theme, formatValue), scale: true } : {
      ...axisStyle(theme, formatValue, { customValues: ticks }),
      axisTick: { show: false, customValues: ticks },
      type: "log",
      min: 0.999 * ticks[0], // or rounding could lose the end ticks
      max: 1.001 * ticks[ticks.length - 1],
    },
    toolbox: { show: false },
    brush: { xAxisIndex: 0, seriesIndex: [], transformable: false, brushStyle: { color: "#88888833", borderWidth: 0 } },
    tooltip: tooltip(theme, "axis", (/** @type {{axisValue: number}[]} */ [{ axisValue }]) =>
      tooltipContent(`${axis} ${formatX(axisValue)}`, tooltipRows(traces, axisValue))),
  };
}

/**
 * @param {Trace} trace
 * @param {(y: number) => boolean} drawable
 * @returns {({data: [number, number | null][]} & Record<string, unknown>)[]}
 */
function traceSeries({ label, colour, dash, line, raw, marks }, drawable) {
  /** @type {(line: Point[]) => [number, number | null][]} */
  const points = (line) => line.map(({ x, y }) => [x, drawable(y) ? y : null]);
  const shared = { name: label, type: "line", color: colour, emphasis: { focus: "none" } };
  const main = {
    ...shared,
    data: points(line),
    symbol: "circle",
    symbolSize: 5,
    showSymbol: line.length <= fewPoints,
    lineStyle: { width: 1.6, type: dash },
    markLine: {
      silent: true,
      symbol: "none",
      label: { position: "insideEndTop", color: colour, formatter: "{b}" },
      data: marks.slice(0, maxMarks).map(({ x, name }) => ({ xAxis: x, name })),
    },
  };
  const faint = { ...shared, data: points(raw), symbol: "none", silent: true, z: 1, lineStyle: { width: 1, opacity: 0.3 } };
  const banded = line.filter(({ y, seeds = 1 }) => seeds > 1 && drawable(y));
  /** @type {(side: number) => [number, number][]} */
  const edge = (side) => banded.map(({ x, y, deviation = 0 }) => [x, drawable(y + side * deviation) ? y + side * deviation : y]);
  const outline = [...edge(1), ...edge(-1).reverse()];
  const band = {
    type: "custom",
    data: outline,
    clip: true,
    silent: true,
    progressive: 0,
    z: 1,
    /** @type {(item: {dataIndex: number}, api: {coord: (point: number[]) => number[]}) => object | undefined} */
    renderItem: ({ dataIndex }, { coord }) =>
      dataIndex > 0 ? undefined : { type: "polygon", shape: { points: outline.map((corner) => coord(corner)) }, style: { fill: colour, opacity: 0.18 } },
  };
  return [main, ...[faint, band].filter(({ data }) => data.length > 0)];
}

/**
 * Round ticks that enclose positive values. ECharts has only powers of ten,
 * between which a loss seldom falls far enough.
 * @param {number[]} values
 * @returns {number[]}
 */
export function logTicks(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const decades = Math.log10(high) - Math.log10(low);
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

/**
 * Each line's value nearest to x, the highest first.
 * @param {Trace[]} traces
 * @param {number} x
 * @returns {[string, string, string][]}
 */
function tooltipRows(traces, x) {
  const found = traces.flatMap((trace) => {
    const i = indexAt(trace.line, x);
    const [before, after] = [trace.line[i - 1], trace.line[i]];
    const point = before && after && x - before.x < after.x - x ? before : after;
    return point && (before || point.x === x) ? [{ ...trace, ...point }] : [];
  });
  return found.sort((a, b) => b.y - a.y).slice(0, 12).map(({ label, colour, y, deviation = 0, seeds = 1 }) => {
    const value = Number.isFinite(y) ? formatValue(y) : "not finite";
    return [label, seeds > 1 ? `${value} ± ${formatValue(deviation)} (${seeds})` : value, colour];
  });
}
