// Choosing the score by which runs are ranked.

import { menu } from "./controls.js";
import { bestLogged, getOwn, isImported, keysOf } from "./runs.js";
/** @import { Host, Run } from "./types.js" */

/**
 * @typedef {object} ScoreChoice
 * @property {string} data
 * @property {string} score
 * @property {string[]} scores all that the data has
 * @property {(score: string) => number} sign is 1 where higher is better, and else -1
 */

/**
 * The menus that choose a score. They start on validation data, which is what
 * runs should be chosen on, unless imported runs have only test scores.
 * @param {Host} host
 * @returns {{data: HTMLElement, score: HTMLElement, choose: (runs: Run[]) => ScoreChoice}}
 */
export function scoreMenus(host) {
  const dataMenu = menu("Scores on", (data) => host.change({ data }));
  const scoreMenu = menu("Score", (score) => host.change({ score }));
  /** @type {(choices: string[], ...wanted: string[]) => string} */
  const prefer = (choices, ...wanted) => wanted.find((name) => choices.includes(name)) ?? choices[0] ?? "";
  return {
    data: dataMenu.element,
    score: scoreMenu.element,
    choose(runs) {
      const sets = [...keysOf(runs.map((run) => run.scores)).filter((data) => data !== bestLogged), bestLogged];
      /** @type {(data: string) => number} */
      const scored = (data) => runs.filter((run) => run.scores?.[data] && isImported(run)).length;
      const data = prefer(sets, host.options.data, ...["val", "test"].toSorted((a, b) => scored(b) - scored(a)));
      const scores = keysOf(runs.map((run) => getOwn(run.scores, data)));
      const score = prefer(scores, ...[host.options.score, ...(host.options.headlines ?? []), "loss"].flatMap((name) => [name, `val/${name}`]));
      dataMenu.show(sets.map((name) => [name, name]), data);
      scoreMenu.show(scores.map((name) => [name, name]), score);
      const minimized = new Set(runs.flatMap((run) => run.minimize ?? []));
      return { data, score, scores, sign: (name) => (minimized.has(name) || minimized.has(`${data}/${name}`) ? -1 : 1) };
    },
  };
}

/**
 * How many images a run's scores on some data rest on, if its signature says.
 * @param {Run} run
 * @param {string} data
 * @returns {number | undefined}
 */
export function imageCount(run, data) {
  return Number(/\|images:(\d+)/.exec(getOwn(run.signatures, data) ?? "")?.[1]) || undefined;
}
