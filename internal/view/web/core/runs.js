// What views work out from a list of runs.

/** The data under which each logged metric's best value stands as a score. */
const bestLogged = "best logged";

/**
 * @param {Run[]} runs
 * @param {boolean} each keeps seeds apart
 * @returns {{label: string, runs: Run[]}[]}
 */
function groupSeeds(runs, each) {
  const groups = Map.groupBy(runs, (run) => (each ? run.id : run.group));
  return Array.from(groups.values(), (runs) => ({ label: runs.length > 1 ? runs[0].groupLabel : runs[0].label, runs }));
}

/**
 * @param {Run[]} runs
 * @returns {boolean}
 */
function hasSeeds(runs) {
  return new Set(runs.map((run) => run.group)).size < runs.length;
}

/**
 * The mean, and the sample standard deviation, which is zero for one value.
 * @param {number[]} values
 * @returns {{mean: number, deviation: number}}
 */
function spread(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, deviation: Math.sqrt(squares / Math.max(values.length - 1, 1)) };
}

/**
 * The keys that any of the records has, in order.
 * @param {(object | undefined)[]} records
 * @returns {string[]}
 */
function keysOf(records) {
  return [...new Set(records.flatMap((record) => Object.keys(record ?? {})))].sort();
}

/**
 * A record's own value for a key that a user chose, which may be "constructor".
 * @template T
 * @param {Record<string, T> | undefined} record
 * @param {string} key
 * @returns {T | undefined}
 */
function own(record, key) {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/**
 * @param {Run} run
 * @param {string} key
 * @returns {string}
 */
function settingOf(run, key) {
  return own(run.settings, key) ?? "";
}

/**
 * @param {Run[]} runs
 * @returns {string[]}
 */
function differingSettings(runs) {
  // A setting that is newer than some of the runs is no difference while it is at zero.
  /** @type {(run: Run, key: string) => string} */
  const set = (run, key) => settingOf(run, key).replace(/^(0|false|\[\])$/, "");
  return keysOf(runs.map((run) => run.settings)).filter((key) => runs.some((run) => set(run, key) !== set(runs[0], key)));
}

/**
 * @param {Run} run
 * @param {string} data
 * @returns {Record<string, number>}
 */
function scoresOf(run, data) {
  if (data !== bestLogged) {
    return own(run.scores, data) ?? {};
  }
  const logged = Object.entries(run.metrics ?? {}).filter(([name, { best }]) => !isSystem(name) && typeof best === "number");
  return Object.fromEntries(logged.map(([name, { best }]) => [name, Number(best)]));
}

/**
 * @param {string} metric
 * @returns {boolean}
 */
function isSystem(metric) {
  return metric.startsWith("system/");
}

/**
 * @typedef {object} Measure
 * @property {string} data
 * @property {string} score
 * @property {string[]} scores all that the data has
 * @property {(score: string) => number} sign is 1 where higher is better, and else -1
 */

/**
 * The menus that choose a score. They start on validation data, which is what
 * runs should be chosen on.
 * @param {Host} host
 * @returns {{data: HTMLElement, score: HTMLElement, choose: (runs: Run[]) => Measure}}
 */
function measureMenus(host) {
  const dataMenu = menu("Scores on", (data) => host.change({ data }));
  const scoreMenu = menu("Score", (score) => host.change({ score }));
  /** @type {(choices: string[], ...wanted: string[]) => string} */
  const prefer = (choices, ...wanted) => wanted.find((name) => choices.includes(name)) ?? choices[0] ?? "";
  return {
    data: dataMenu.element,
    score: scoreMenu.element,
    choose(runs) {
      const sets = [...keysOf(runs.map((run) => run.scores)), bestLogged];
      const data = prefer(sets, host.options.data, "val");
      const scores = keysOf(runs.map((run) => scoresOf(run, data)));
      const score = prefer(scores, ...[host.options.score, ...(host.options.headlines ?? []), "loss"].flatMap((name) => [name, `val/${name}`]));
      dataMenu.show(sets.map((name) => [name, name]), data);
      scoreMenu.show(scores.map((name) => [name, name]), score);
      const lower = new Set(runs.flatMap((run) => run.minimize ?? []));
      return { data, score, scores, sign: (name) => (lower.has(name) || lower.has(`${data}/${name}`) ? -1 : 1) };
    },
  };
}

/**
 * Warns if the runs' scores on some data do not all have one signature.
 * @param {Run[]} runs
 * @param {string} data
 * @returns {Child}
 */
function unlikeWarning(runs, data) {
  const signed = runs.filter((run) => own(run.signatures, data) !== undefined);
  const groups = Map.groupBy(signed, (run) => own(run.signatures, data));
  return groups.size > 1 && el("details", { className: "warning" },
    el("summary", {}, `The scores on ${data} were not all measured alike, so take care in comparing them.`),
    ...Array.from(groups, ([signature, runs]) => note(`${runs.slice(0, 20).map((run) => run.label).join(", ")}: ${signature}`)));
}
