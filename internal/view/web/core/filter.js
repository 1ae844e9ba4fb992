// Searching a list of runs for words. A condition is the server's to evaluate.

/** @import { Run } from "./types.js" */

export const onlyWords = "Only words can be sought here, in names and tags. The dashboard, caplab serve, also takes conditions.";

/**
 * Whether text has none of the signs that make a condition.
 * @param {string} text
 */
export function isWords(text) {
  return !/[=<>!"'()[\]&|]/.test(text);
}

/**
 * Returns the runs that have each word in their name, label, id, status, note or tags. One such as
 * width=64 must be a whole part of a trial's name, so that it does not find width=640.
 * @param {Run[]} runs
 * @param {string} text
 */
export function searchRuns(runs, text) {
  /** @type {(text: string) => string[]} */
  const wordsOf = (text) => text.toLowerCase().split(/[\s,]+/);
  const words = wordsOf(text);
  return runs.filter((run) => {
    const own = wordsOf([run.name, run.label, run.id, run.status, run.note ?? "", ...(run.tags ?? [])].join(" "));
    return words.every((word) => own.some((part) => (/=./.test(word) ? part === word : part.includes(word))));
  });
}

/**
 * Returns what searchRuns finds. If that is nothing and the text is a condition, it throws why that cannot be answered.
 * @param {Run[]} runs
 * @param {string} text
 * @param {string} why
 */
export function searchOrExplain(runs, text, why) {
  const found = searchRuns(runs, text);
  if (found.length === 0 && !isWords(text)) {
    throw new Error(why);
  }
  return found;
}
