// Runs side by side, each tested against the first.

/** @typedef {{delta: number, p: number, interval: Interval}} Difference */

/**
 * @typedef {object} Side a run, or several seeds
 * @property {string} name
 * @property {string} [run]
 * @property {string[]} [runs]
 * @property {Record<string, number>} scores
 * @property {Record<string, Interval> | null} intervals
 * @property {Record<string, number>} [deviations]
 * @property {Record<string, Difference>} [differences]
 * @property {Record<string, number>} health
 */

/** @typedef {{rows: Side[], settings: {key: string, values: string[]}[], warnings?: string[], seeds?: Comparison}} Comparison */
/** @typedef {{split: string, runs: string[], images: number, metrics: string[], comparison: Comparison}} Contest */

/** @type {(share: number) => string} */
const formatShare = (share) => `${(100 * share).toFixed(1)}%`;

/** @type {[key: string, title: string, format: (value: number) => string][]} */
const healthRows = [
  ["mean_length", "mean length", (length) => length.toFixed(1)],
  ["vocabulary", "words used", formatCount],
  ["distinct", "distinct", formatShare],
  ["copied", "copied from train", formatShare],
  ["repeated", "repeat a phrase", formatShare],
  ["dangling", "dangling end", formatShare],
  ["empty", "empty captions", formatCount],
];

/** @type {View<{sets: Contest[], warnings?: string[]}>} */
function comparisonView(root, host) {
  const setMenu = imageSetMenu(host);
  const seeds = toggle("Mean of seeds", (on) => host.change({ each: !on }));
  const body = box("");
  root.append(box("controls", setMenu.element, seeds.element), body);

  return (runs, { sets, warnings = [] }) => {
    const contest = setMenu.choose(sets, runs);
    seeds.show(!host.options.each, Boolean(contest?.comparison.seeds));
    if (!contest) {
      fill(body, ...warnings.map(warning), note("None of these runs has stored captions."));
      return;
    }
    const comparison = (!host.options.each && contest.comparison.seeds) || contest.comparison;
    const grouped = comparison !== contest.comparison;
    const apart = runs.filter((run) => !contest.runs.includes(run.id) && sets.some((set) => set.runs.includes(run.id)));
    fill(body,
      ...[...warnings, ...(contest.comparison.warnings ?? [])].map(warning),
      box("card sheet snug", comparisonTable(comparison, contest.metrics, runs)),
      note(`On the ${formatCount(contest.images)} ${contest.split} images. Differences are from ${comparison.rows[0].name}, with their 95% intervals as bars, and in colour where p < 0.05. ${
        grouped ? "Seeds show as their mean ± standard deviation, and are tested by Welch's t-test." : "The test is a paired bootstrap over images, and does not cover the luck of a seed."}`),
      apart.length > 0 && note(`Not scored on these images and references: ${apart.map((run) => run.label).join(", ")}.`));
  };
}

/**
 * @param {Comparison} comparison
 * @param {string[]} metrics
 * @param {Run[]} runs those that are shown; the first side always is
 * @returns {HTMLElement}
 */
function comparisonTable({ rows, settings }, metrics, runs) {
  /** @type {(side: Side) => Run | undefined} */
  const runOf = (side) => runs.find(({ id }) => id === side.run || side.runs?.includes(id));
  const sides = rows.filter((side, i) => i === 0 || runOf(side));
  /** @type {(title: string, cell: (side: Side) => Child[]) => HTMLElement} */
  const row = (title, cell) => el("tr", {}, el("th", { scope: "row" }, title), ...sides.map((side) => el("td", {}, ...cell(side))));
  /** @type {(title: string, rows: HTMLElement[]) => Child} */
  const section = (title, rows) => rows.length > 0 &&
    el("tbody", {}, el("tr", {}, el("th", { scope: "rowgroup", colSpan: sides.length + 1 }, title)), ...rows);
  const headings = sides.map((side) => {
    const run = runOf(side);
    return el("th", {}, run && swatch(colourOf(run)), side.name, side.runs && el("small", {}, `${side.runs.length} seeds`));
  });
  const differing = settings.filter(({ values }) => sides.some((side) => values[rows.indexOf(side)] !== values[0]));
  return el("table", { className: "comparison" },
    el("thead", {}, el("tr", {}, el("th", {}), ...headings)),
    section("Scores", metrics.map((metric) => {
      const ends = sides.flatMap(({ differences }) => Object.values(differences?.[metric]?.interval ?? {}));
      return row(metric, (side) => scoreCell(side, metric, Math.max(...ends.map(Math.abs), 1e-9)));
    })),
    section("Settings that differ", differing.map(({ key, values }) => row(key, (side) => [values[rows.indexOf(side)]]))),
    section("Captions", healthRows.filter(([key]) => sides.some(({ health }) => key in health)).map(([key, title, format]) =>
      row(title, ({ health }) => [key in health && format(health[key])]))));
}

/**
 * @param {Side} side
 * @param {string} metric
 * @param {number} reach the difference at either end of a bar
 * @returns {Child[]}
 */
function scoreCell({ scores, intervals, deviations, differences }, metric, reach) {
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
  const bar = box("bar", el("i", { style: `left: ${50 + (50 * low) / reach}%; right: ${50 - (50 * high) / reach}%` }));
  bar.title = formatInterval(difference.interval);
  const verdict = p >= 0.05 ? "" : delta > 0 ? "gain" : "loss";
  return [score, box(`difference ${verdict}`, bar, `${delta < 0 ? "−" : "+"}${formatScore(Math.abs(delta))}, p ${p < 0.001 ? "< 0.001" : `= ${p.toFixed(3)}`}`)];
}
