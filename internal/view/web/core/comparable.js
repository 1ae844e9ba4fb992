// Which scores may stand side by side. The terms are package score's.

import { el, note, warning } from "./dom.js";
import { getOwn, scoreOf } from "./runs.js";
/** @import { Child } from "./dom.js" */
/** @import { Run, Term } from "./types.js" */

/** @type {(run: Run, data: string, score: string) => Term[]} */
const termsOf = (run, data, score) => (getOwn(run.terms, data) ?? []).filter(({ metrics }) => metrics?.includes(score) ?? true);

/**
 * Sorts the runs that have a score into those that measured it alike. The latest run's come first.
 * @param {Run[]} runs
 * @param {string} data
 * @param {string} score
 * @returns {{sets: Run[][], differing: Term[]}}
 */
export function alike(runs, data, score) {
  const scored = runs.filter((run) => scoreOf(run, data, score) !== undefined).toSorted((a, b) => Date.parse(b.created) - Date.parse(a.created));
  const byKey = Map.groupBy(scored.flatMap((run) => termsOf(run, data, score)), ({ key }) => key);
  const differing = [...byKey.values()].flatMap(([first, ...rest]) => (rest.some(({ value }) => value !== first.value) ? [first] : []));
  return { sets: [...Map.groupBy(scored, (run) => valuesOf(run, data, differing)).values()], differing };
}

/** @type {(run: Run, data: string, terms: Term[]) => string} */
const valuesOf = (run, data, terms) => terms.map(({ key }) => `${key} ${getOwn(run.terms, data)?.find((term) => term.key === key)?.value ?? "unknown"}`).join(", ");

/**
 * Says all that keeps the scores in sight from standing side by side.
 * @type {(runs: Run[], data: string, scores: string[]) => Child[]}
 */
export const scoreWarnings = (runs, data, scores) => [unlikeWarning(runs, data, scores), rerankedWarning(runs, data, scores)];

/** @type {(runs: Run[], data: string, scores: string[]) => Child} */
function rerankedWarning(runs, data, scores) {
  const judge = "siglip_score";
  const reranked = runs.filter((run) => scoreOf(run, data, judge) !== undefined && (getOwn(run.settings, "search.rerank") ?? "none") !== "none");
  return scores.includes(judge) && reranked.length > 0 &&
    warning(`Reranking chose the captions of ${reranked.slice(0, 20).map((run) => run.label).join(", ")} by their fit to the images, so ${judge} is no fair judge of them.`);
}

/**
 * Says how the runs' scores differ in the way that they were measured, and what makes them alike.
 * @param {Run[]} runs
 * @param {string} data
 * @param {string[]} scores those in sight
 * @returns {Child}
 */
function unlikeWarning(runs, data, scores) {
  const unlike = scores.map((score) => ({ score, ...alike(runs, data, score) })).filter(({ sets }) => sets.length > 1);
  if (unlike.length === 0) {
    return false;
  }
  const [{ sets, differing }] = unlike;
  const terms = unlike.flatMap(({ differing }) => differing);
  const ids = (sets.flat().length > 8 ? sets.slice(0, 8).map(([run]) => run) : sets.flat()).map((run) => run.id).join(" ");
  const remedies = new Set(terms.flatMap(({ remedy }) => remedy?.replace("RUNS", ids).replace("SPLIT", data) ?? []));
  const named = unlike.length < scores.length || scores.length === 1 ? `${unlike.map(({ score }) => score).join(" and ")} scores` : "scores";
  return el("details", { className: "warning" },
    el("summary", {}, `The ${named} on ${data} were not all measured alike: they differ in their ${[...new Set(terms.map(({ about }) => about))].join(", and their ")}.`),
    ...sets.slice(0, 20).map((set) => note(`${set.slice(0, 20).map((run) => run.label).join(", ")}: ${valuesOf(set[0], data, differing)}`)),
    ...Array.from(remedies, (remedy) => el("p", { className: "note" }, "To make them alike: ", el("code", {}, remedy))));
}

/**
 * Names the runs that a set of images leaves out.
 * @param {Run[]} runs
 * @param {{runs: string[], split: string}} set
 * @returns {Child}
 */
export function leftOutNote(runs, set) {
  const labels = runs.filter(({ id }) => !set.runs.includes(id)).map((run) => run.label);
  return labels.length > 0 && note(`Not scored on these ${set.split} images and references: ${labels.join(", ")}.`);
}
