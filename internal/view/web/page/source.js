// Where a page gets its runs: from itself, or from a server.

import { onlyWords, searchOrExplain } from "../core/filter.js";
/** @import { Host, Options, Run } from "../core/types.js" */

/**
 * A Site is what a page is made with. A report has the data too.
 * @typedef {object} Site
 * @property {string} title
 * @property {boolean} live
 * @property {Tab[]} tabs
 * @property {Partial<Options>} options
 * @property {Run[]} [runs]
 * @property {string[]} [warnings]
 * @property {Record<string, unknown>} [data] by kind
 */

/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {string} kind
 * @property {number} [maxRuns] how many of the selected runs it shows; without it, it shows all that pass the filter
 * @property {number} [maxGrouped] takes its place while runs are grouped by a setting
 * @property {boolean} [ended] whether it leaves out the runs that are still going
 * @property {string[]} [runs] in a report, all that it can show, whichever are selected
 */

/**
 * @typedef {object} Source
 * @property {Run[]} runs the oldest first
 * @property {string[]} warnings
 * @property {(text: string) => Promise<Run[]>} filter
 * @property {() => Promise<boolean>} [refresh] reports whether anything changed
 */

/**
 * @param {Site} site
 * @returns {Source}
 */
export function embeddedSource({ runs = [], warnings = [] }) {
  return { runs, warnings, filter: async (text) => searchOrExplain(runs, text, onlyWords) };
}

/** @type {NonNullable<Host["fetchJSON"]>} */
export async function fetchJSON(name, query) {
  const response = await fetch(`api/${name}?${new URLSearchParams(query)}`);
  if (!response.ok) {
    throw new Error((await response.text()).trim());
  }
  return response.json();
}

/**
 * Asks only for what has changed. A run is a new object whenever it has.
 * @returns {Source}
 */
export function serverSource() {
  let since = "";
  /** @type {Map<string, Run>} */
  const runsByID = new Map();
  /** @type {{text: string, since: string, answer: Promise<{ids?: string[], fault?: string}>} | undefined} */
  let asked;

  /** @type {Source} */
  const source = {
    runs: [],
    warnings: [],
    async refresh() {
      /** @type {{version: string, whole: boolean, runs: Run[], warnings: string[]}} */
      const { version, whole, runs, warnings } = await fetchJSON("runs", { since });
      if (version === since) {
        return false;
      }
      if (whole) {
        runsByID.clear();
      }
      for (const run of runs) {
        runsByID.set(run.id, run);
      }
      source.runs = [...runsByID.values()].sort((a, b) => Date.parse(a.created) - Date.parse(b.created));
      source.warnings = warnings;
      since = version;
      return true;
    },
    async filter(text) {
      if (!text.trim()) {
        return source.runs;
      }
      if (asked?.text !== text || asked.since !== since) {
        asked = { text, since, answer: fetchJSON("where", { where: text }) };
      }
      const { ids, fault } = await asked.answer;
      const matching = new Set(ids);
      return fault ? searchOrExplain(source.runs, text, fault) : source.runs.filter(({ id }) => matching.has(id));
    },
  };
  return source;
}
