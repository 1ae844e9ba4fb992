// A page's state, which lives in its address so that it can be reloaded and shared.

/** @import { Options } from "../core/types.js" */

/**
 * @typedef {object} PageState
 * @property {string} tab
 * @property {string} filter
 * @property {string[] | undefined} runs the selected ids; until a choice is made, the latest runs
 * @property {number[]} colours the place of each one's in the palette
 * @property {Options} options
 */

/**
 * @param {Options} defaults
 * @returns {PageState}
 */
export function readAddress(defaults) {
  const query = new URLSearchParams(location.hash.slice(1));
  const given = [...query].flatMap(([key, text]) => {
    const value = { string: text, boolean: text === "true", number: Number(text) || 0 }[String(typeof Reflect.get(defaults, key))];
    return value === undefined ? [] : [[key, value]];
  });
  return {
    tab: query.get("tab") ?? "",
    filter: query.get("filter") ?? "",
    runs: query.get("runs")?.split(",").filter(Boolean),
    colours: Array.from(query.get("colours") ?? "", Number),
    options: { ...defaults, ...Object.fromEntries(given) },
  };
}

/**
 * Each change is a step that Back undoes, and a text that is being typed is one change.
 * @param {PageState} state
 * @param {Options} defaults
 */
export function writeAddress({ tab, filter, runs, colours, options }, defaults) {
  const query = new URLSearchParams([
    ...Object.entries({ tab, filter }).filter(([, value]) => value),
    ...Object.entries(options).filter(([key, value]) => value !== Reflect.get(defaults, key)).map(([key, value]) => [key, String(value)]),
    ...(runs ? [["runs", runs.join()], ["colours", colours.join("")]] : []),
  ]);
  const before = new URLSearchParams(location.hash.slice(1));
  if (String(query) !== String(before)) {
    const typing = ["filter", "metric", "word"].some((key) => before.has(key) && query.has(key) && before.get(key) !== query.get(key));
    history[typing ? "replaceState" : "pushState"](null, "", `#${String(query).replaceAll("%2C", ",")}`);
  }
}
