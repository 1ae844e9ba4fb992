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
 * Returns the runs that have each word in their name, label, id, status or tags.
 * @param {Run[]} runs
 * @param {string} text
 */
export function searchRuns(runs, text) {
  if (!isWords(text)) {
    throw new Error(onlyWords);
  }
  const words = text.toLowerCase().split(/\s+/);
  return runs.filter((run) => {
    const own = [run.name, run.label, run.id, run.status, ...(run.tags ?? [])].join(" ").toLowerCase();
    return words.every((word) => own.includes(word));
  });
}
