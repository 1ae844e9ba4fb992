// Where a page gets its runs and their data: from itself, or from a server.

import { sameItems } from "../core/dom.js";
/** @import { Host, Options, Run } from "../core/types.js" */

/**
 * A Site is what a page is made with. A report has the data too.
 * @typedef {object} Site
 * @property {string} title
 * @property {boolean} live
 * @property {Tab[]} tabs
 * @property {Options} options
 * @property {Run[]} [runs]
 * @property {string[]} [warnings]
 * @property {Record<string, unknown>} [data] by kind
 */

/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {string} kind
 * @property {number} [maxRuns] how many of the selected runs it shows; without it, it shows all that pass the filter
 * @property {boolean} [perRun] whether its data is by run, or for the runs together
 */

/**
 * @typedef {object} Source
 * @property {Run[]} runs the oldest first
 * @property {string[]} warnings
 * @property {(tab: Tab, runs: Run[]) => Promise<unknown>} load
 * @property {() => Promise<boolean>} [refresh] reports whether anything changed
 */

/**
 * @param {Site} site
 * @returns {Source}
 */
export function embeddedSource({ runs = [], warnings = [], data = {} }) {
  return { runs, warnings, load: async ({ kind }) => data[kind] };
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
  /** @type {WeakMap<Run, Record<string, Promise<unknown>>>} by kind */
  const runCache = new WeakMap();
  /** @type {Record<string, {runs: Run[], data: Promise<unknown>}>} by kind */
  const selectionCache = {};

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
    async load({ kind, maxRuns, perRun }, runs) {
      if (!maxRuns) {
        return null;
      }
      if (perRun) {
        const parts = runs.map(async (run) => {
          const loaded = runCache.get(run) ?? {};
          runCache.set(run, loaded);
          loaded[kind] ??= fetchJSON(kind, { runs: run.id });
          return [run.id, await loaded[kind].catch((error) => {
            delete loaded[kind];
            throw error;
          })];
        });
        return Object.fromEntries(await Promise.all(parts));
      }
      // A run that is still going has no captions to show, and changes all the time.
      const ended = runs.filter((run) => run.status !== "running");
      if (!selectionCache[kind] || !sameItems(selectionCache[kind].runs, ended)) {
        selectionCache[kind] = { runs: ended, data: fetchJSON(kind, { runs: ended.map((run) => run.id).join() }) };
      }
      return selectionCache[kind].data.catch((error) => {
        delete selectionCache[kind];
        throw error;
      });
    },
  };
  return source;
}
