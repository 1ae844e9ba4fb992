// Runs side by side, each tested against the first.

import { leftOutNote } from "../core/comparable.js";
import { imageSetMenu, seedsToggle } from "../core/controls.js";
import { dataSource } from "../core/data.js";
import { box, el, note, setChildren, swatch, warning } from "../core/dom.js";
import { formatCount, formatInterval, formatScore } from "../core/format.js";
import { colourOf } from "../core/theme.js";
/** @import { Child } from "../core/dom.js" */
/** @import { Interval, Run, View } from "../core/types.js" */

/** @typedef {{delta: number, p: number, interval: Interval}} Difference */

/**
 * @typedef {object} ComparisonRow a run, or several seeds
 * @property {string} name
 * @property {string} [run]
 * @property {string[]} [runs]
 * @property {Record<string, number>} scores
 * @property {Record<string, Interval> | null} intervals
 * @property {Record<string, number>} [deviations]
 * @property {Record<string, Difference>} [differences]
 * @property {Record<string, number>} health
 */

/** @typedef {{rows: ComparisonRow[], settings: {key: string, values: string[]}[], warnings?: string[], seeds?: Comparison}} Comparison */
/** @typedef {{split: string, runs: string[], images: number, metrics: string[], comparison: Comparison}} ComparisonSet */

/** @type {(fraction: number) => string} */
const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

/** @type {[key: string, title: string, format: (value: number) => string][]} */
const healthRows = [
  ["mean_length", "mean length", (length) => length.toFixed(1)],
  ["vocabulary", "words used", formatCount],
  ["distinct", "distinct", formatPercent],
  ["copied", "copied from train", formatPercent],
  ["repeated", "repeat a phrase", formatPercent],
  ["dangling", "dangling end", formatPercent],
  ["empty", "empty captions", formatCount],
];

/** @typedef {{sets: ComparisonSet[], warnings?: string[]}} Comparisons */

/** @type {View<Comparisons>} */
export default function comparisonView(root, host) {
  const setMenu = imageSetMenu(host);
  const seeds = seedsToggle(host);
  const body = box("");
  root.append(box("controls", setMenu.element, seeds.element), body);
  /** @type {ReturnType<typeof dataSource<Comparisons>>} */
  const load = dataSource(host, "comparison");

  return async (runs, held) => {
    const { sets, warnings = [] } = (await load(runs, held)) ?? {};
    if (!sets) {
      return;
    }
    const imageSet = setMenu.choose(sets, runs);
    seeds.show(Boolean(imageSet?.comparison.seeds));
    if (!imageSet) {
      setChildren(body, ...warnings.map(warning), note("None of these runs has stored captions."));
      return;
    }
    const comparison = (!host.options.each && imageSet.comparison.seeds) || imageSet.comparison;
    const grouped = comparison !== imageSet.comparison;
    setChildren(body,
      ...[...warnings, ...(imageSet.comparison.warnings ?? [])].map(warning),
      box("card sheet snug", comparisonTable(comparison, imageSet.metrics, runs)),
      note(`On the ${formatCount(imageSet.images)} ${imageSet.split} images. Differences are from ${labelOf(comparison.rows[0], runs)}, with their 95% intervals as bars, and in colour where p < 0.05. ${
        grouped ? "Seeds show as their mean ± standard deviation, and are tested by Welch's t-test." : "The test is a paired bootstrap over images, and does not cover the luck of a seed."}`),
      leftOutNote(runs, imageSet));
  };
}

/** @type {(row: ComparisonRow, runs: Run[]) => Run | undefined} */
const runOf = (row, runs) => runs.find(({ id }) => id === row.run || row.runs?.includes(id));

/** @type {(row: ComparisonRow, runs: Run[]) => string} */
const labelOf = (row, runs) => runOf(row, runs)?.[row.runs ? "groupLabel" : "label"] ?? row.name;

/**
 * @param {Comparison} comparison
 * @param {string[]} metrics
 * @param {Run[]} runs
 */
function comparisonTable({ rows, settings }, metrics, runs) {
  /** @type {(title: string, cell: (row: ComparisonRow) => Child[]) => HTMLElement} */
  const tableRow = (title, cell) => el("tr", {}, el("th", { scope: "row" }, title), ...rows.map((row) => el("td", {}, ...cell(row))));
  /** @type {(title: string, lines: HTMLElement[]) => Child} */
  const section = (title, lines) => lines.length > 0 &&
    el("tbody", {}, el("tr", {}, el("th", { scope: "rowgroup", colSpan: rows.length + 1 }, el("span", {}, title))), ...lines);
  const headings = rows.map((row) => {
    const run = runOf(row, runs);
    return el("th", {}, run && swatch(colourOf(run)), labelOf(row, runs), row.runs && el("small", {}, `${row.runs.length} seeds`), run?.note && el("small", { className: "remark", title: run.note }, run.note));
  });
  return el("table", { className: "comparison" },
    el("thead", {}, el("tr", {}, el("th", {}), ...headings)),
    section("Scores", metrics.map((metric) => {
      const ends = rows.flatMap(({ differences }) => Object.values(differences?.[metric]?.interval ?? {}));
      const lowerIsBetter = runs.some((run) => run.minimize?.includes(metric));
      return tableRow(metric, (row) => scoreCell(row, metric, Math.max(...ends.map(Math.abs), 1e-9), lowerIsBetter));
    })),
    section("Settings that differ", settings.map(({ key, values }) => tableRow(key, (row) => [values[rows.indexOf(row)]]))),
    section("Captions", healthRows.filter(([key]) => rows.some(({ health }) => key in health)).map(([key, title, format]) =>
      tableRow(title, ({ health }) => [key in health && format(health[key])]))));
}

/**
 * @param {ComparisonRow} row
 * @param {string} metric
 * @param {number} extent the difference at either end of the bar
 * @param {boolean} lowerIsBetter
 * @returns {Child[]}
 */
function scoreCell({ scores, intervals, deviations, differences }, metric, extent, lowerIsBetter) {
  if (!(metric in scores)) {
    return [];
  }
  const [interval, deviation, difference] = [intervals?.[metric], deviations?.[metric], differences?.[metric]];
  const margin = deviation !== undefined ? `± ${formatScore(deviation)}` : interval && formatInterval(interval);
  const score = el("div", {}, el("b", {}, formatScore(scores[metric])), " ", el("small", {}, margin));
  if (!difference) {
    return [score];
  }
  const { delta, p, interval: { low, high } } = difference;
  if (delta === 0) {
    return [score, box("difference", "tie")];
  }
  const bar = box("bar", el("i", { style: `left: ${50 + (50 * low) / extent}%; right: ${50 - (50 * high) / extent}%` }));
  bar.title = formatInterval(difference.interval);
  const verdict = p >= 0.05 ? "" : delta > 0 !== lowerIsBetter ? "gain" : "loss";
  return [score, box(`difference ${verdict}`, bar, `${delta < 0 ? "−" : "+"}${formatScore(Math.abs(delta))}, p ${p < 0.0005 ? "< 0.001" : `= ${p.toFixed(3)}`}`)];
}
