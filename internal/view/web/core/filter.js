// The text that filters a list of runs.

import { compareText } from "./format.js";
/** @import { Run } from "./types.js" */

export const filterHelp = "Words match a name, id, tag or status. Conditions test a setting or a score: layers=2 val.cider>0.6";

/** @type {Record<string, (order: number) => boolean>} */
const comparisons = {
  "=": (order) => order === 0,
  "!=": (order) => order !== 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

/**
 * Returns the runs that pass every word and condition. A condition's key may
 * be the end of a longer one, as "layers" is of "decoder.layers".
 * @param {Run[]} runs
 * @param {string} text
 */
export function filterRuns(runs, text) {
  const terms = text.replace(/\s*([<>!=]=|[<>=])\s*/g, "$1").replaceAll("==", "=").split(/\s+/).filter(Boolean);
  return runs.filter((run) => terms.every((term) => matchesWord(run, term) || matchesCondition(run, term)));
}

/**
 * @param {Run} run
 * @param {string} word
 */
function matchesWord(run, word) {
  return [run.label, run.id, run.status, ...(run.tags ?? [])].some((text) => text.toLowerCase().includes(word.toLowerCase()));
}

/**
 * @param {Run} run
 * @param {string} condition
 */
function matchesCondition(run, condition) {
  const [, key, operator, wanted] = condition.match(/^(.+?)([<>!]=|[<>=])(.+)$/) ?? [];
  if (!key) {
    return false;
  }
  const scores = Object.entries(run.scores ?? {}).flatMap(([data, scores]) =>
    Object.entries(scores ?? {}).map(([name, value]) => [`${data}.${name}`, String(value)]));
  return [...Object.entries(run.settings), ...scores].some(([name, value]) =>
    `.${name}`.endsWith(`.${key}`) && comparisons[operator](value && Number(value) === Number(wanted) ? 0 : compareText(value, wanted)));
}
