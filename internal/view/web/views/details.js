// All that is recorded of each run.

import { dataSource } from "../core/data.js";
import { box, el, setChildren, statusBadge, swatch, syncChildren } from "../core/dom.js";
import { colourOf } from "../core/theme.js";
/** @import { Child } from "../core/dom.js" */
/** @import { Run, View } from "../core/types.js" */

/**
 * @typedef {object} RunDetails
 * @property {Record<string, unknown>} record
 * @property {string} [log] the end of it
 * @property {{path: string, size: string}[]} [files]
 */

/** @type {View<Record<string, RunDetails>>} */
export default function detailsView(root, host) {
  /** @type {Map<string, {card: HTMLDetailsElement, shown: string}>} */
  const cards = new Map();
  /** @type {ReturnType<typeof dataSource<Record<string, RunDetails>>>} */
  const load = dataSource(host, "details");
  return async (runs, held) => {
    const data = await load(runs, held);
    if (!data) {
      return;
    }
    syncChildren(root, runs.filter((run) => data[run.id]).map((run, i) => {
      const cached = cards.get(run.id);
      const card = cached?.card ?? el("details", { className: "card run", open: i === 0 });
      const shown = JSON.stringify([data[run.id], run.label, colourOf(run, host)]);
      if (cached?.shown !== shown) {
        const scrolled = Array.from(card.querySelectorAll("dl, .log"), (part) => part.scrollTop);
        setChildren(card, el("summary", {}, swatch(colourOf(run, host)), run.label, statusBadge(run.status)), runDetails(run, data[run.id]));
        for (const [k, part] of card.querySelectorAll("dl, .log").entries()) {
          part.scrollTop = scrolled[k] ?? 0;
        }
      }
      cards.set(run.id, { card, shown });
      return card;
    }));
  };
}

/**
 * @param {Run} run
 * @param {RunDetails} details
 */
function runDetails(run, { record, log, files = [] }) {
  /** @type {(title: string, rows: [Child, Child][]) => Child} */
  const section = (title, rows) => rows.length > 0 &&
    el("section", {}, el("h3", {}, title), el("dl", {}, ...rows.flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, value)])));
  /** @type {(path: string) => string} */
  const address = (path) => ["files", run.id, ...path.split("/")].map(encodeURIComponent).join("/");
  return el("div", {},
    box("sections",
      section("Settings", Object.entries(run.settings).filter(([, value]) => value)),
      section("Record", flatten("", record)),
      section("Files", files.map(({ path, size }) => [el("a", { href: address(path), target: "_blank" }, path), size]))),
    log !== undefined && el("section", {}, el("h3", {}, "Log"), box("log", el("pre", {}, log))));
}

/**
 * The values inside JSON, by their dotted paths.
 * @param {string} path
 * @param {unknown} value
 * @returns {[string, string][]}
 */
function flatten(path, value) {
  if (Array.isArray(value) && value.every((item) => typeof item !== "object")) {
    return [[path, value.join(" ")]];
  }
  if (typeof value === "object") {
    return Object.entries(value ?? {}).flatMap(([key, inner]) => flatten(path ? `${path}.${key}` : key, inner));
  }
  return [[path, String(value)]];
}
