// What views work out from a list of runs.

import { compareText } from "./format.js";
/** @import { Run } from "./types.js" */

/** The data under which each logged metric's best value stands as a score. */
export const bestLogged = "best logged";

/** @typedef {{label: string, runs: Run[]}} RunGroup a run, or several that are shown as their mean */

/**
 * @param {Run[]} runs
 * @param {boolean} each keeps seeds apart
 * @returns {RunGroup[]}
 */
export function groupSeeds(runs, each) {
  const groups = Map.groupBy(runs, (run) => (each ? run.id : run.group));
  return Array.from(groups.values(), (runs) => ({ label: runs.length > 1 ? runs[0].groupLabel : runs[0].label, runs }));
}

/**
 * @param {Run[]} runs
 * @param {string} key
 * @returns {RunGroup[]}
 */
export function groupBySetting(runs, key) {
  return Array.from(Map.groupBy(runs, (run) => settingOf(run, key)), ([value, runs]) => ({ label: `${key}=${value || "unset"}`, runs }));
}

/** @param {Run[]} runs */
export function hasSeeds(runs) {
  return new Set(runs.map((run) => run.group)).size < runs.length;
}

/**
 * The mean, and the sample standard deviation, which is zero for one value.
 * @param {number[]} values
 */
export function meanAndDeviation(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, deviation: Math.sqrt(squares / Math.max(values.length - 1, 1)) };
}

/**
 * The keys that any of the records has, in order.
 * @param {(object | undefined)[]} records
 */
export function keysOf(records) {
  return [...new Set(records.flatMap((record) => Object.keys(record ?? {})))].sort();
}

/**
 * A record's own value for a key that a user chose, which may be "constructor".
 * @template T
 * @param {Record<string, T> | undefined} record
 * @param {string} key
 * @returns {T | undefined}
 */
export function getOwn(record, key) {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/**
 * @param {Run} run
 * @param {string} key
 */
export function settingOf(run, key) {
  return getOwn(run.settings, key) ?? "";
}

/**
 * @param {Run[]} runs
 * @param {string} key
 */
export function settingValues(runs, key) {
  return [...new Set(runs.map((run) => settingOf(run, key)))].sort(compareText);
}

/** @param {Run[]} runs */
export function differingSettings(runs) {
  // A setting that is newer than some of the runs is no difference while it is at zero.
  /** @type {(run: Run, key: string) => string} */
  const normalized = (run, key) => settingOf(run, key).replace(/^(0|false|\[\])$/, "");
  return keysOf(runs.map((run) => run.settings)).filter((key) => runs.some((run) => normalized(run, key) !== normalized(runs[0], key)));
}

/**
 * @param {Run} run
 * @param {string} data
 * @param {string} name
 */
export function scoreOf(run, data, name) {
  return getOwn(getOwn(run.scores, data), name);
}

/**
 * Whether a run is captions from elsewhere, whose settings and training time are not known.
 * @param {Run} run
 */
export function isImported(run) {
  return "imported.file" in run.settings;
}
