// A page's state, which lives in its address so that it can be reloaded and shared.

/** @import { Options } from "../core/types.js" */

/**
 * @typedef {object} PageState
 * @property {string} tab
 * @property {string} filter
 * @property {string[] | undefined} runs the selected ids; until a choice is made, the latest runs
 * @property {Options} options
 */

/**
 * @param {Options} defaults
 * @returns {PageState}
 */
export function readAddress(defaults) {
  const query = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: keyof Options) => string} */
  const option = (key) => query.get(key) ?? String(defaults[key]);
  return {
    tab: query.get("tab") ?? "",
    filter: query.get("filter") ?? "",
    runs: query.get("runs")?.split(",").filter(Boolean),
    options: {
      ...defaults,
      x: option("x"),
      log: option("log") === "true",
      smooth: Math.min(Math.max(Number(option("smooth")) || 0, 0), 0.99),
      each: option("each") === "true",
      data: option("data"),
      score: option("score"),
      order: option("order"),
    },
  };
}

/**
 * @param {PageState} state
 * @param {Options} defaults
 */
export function writeAddress({ tab, filter, runs, options }, defaults) {
  const query = new URLSearchParams([
    ...Object.entries({ tab, filter }).filter(([, value]) => value),
    ...Object.entries(options).filter(([key, value]) => value !== Reflect.get(defaults, key)).map(([key, value]) => [key, String(value)]),
    ...(runs ? [["runs", runs.join()]] : []),
  ]);
  history.replaceState(null, "", `#${String(query).replaceAll("%2C", ",")}`);
}
