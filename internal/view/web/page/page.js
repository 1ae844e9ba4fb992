// The report and the dashboard: a list of runs beside a tab for each view.

import { palette } from "../core/assets.js";
import { box, el, note, sameItems, setChildren, warning } from "../core/dom.js";
import { filterRuns } from "../core/filter.js";
import { formatCount } from "../core/format.js";
import { createRoot } from "../core/mount.js";
import { groupSeeds } from "../core/runs.js";
import { assignColours } from "../core/theme.js";
import { readAddress, writeAddress } from "./address.js";
import { runPicker } from "./picker.js";
import { embeddedSource, fetchJSON, serverSource } from "./source.js";
/** @import { Host, Run, RunSelection, View } from "../core/types.js" */
/** @import { PageState } from "./address.js" */
/** @import { Site } from "./source.js" */

/**
 * @param {HTMLElement} element
 * @param {Site} site
 * @param {View<unknown>[]} views one for each tab
 */
export async function openPage(element, site, views) {
  const source = site.live ? serverSource() : embeddedSource(site);
  let state = readAddress(site.options);
  /** @type {Set<string>} in the order of their selection */
  let selected = new Set();
  let latestDraw = 0;
  /** @type {unknown[]} what the open tab was last drawn from */
  let lastInputs = [];

  /** @param {Partial<PageState>} change */
  const update = (change) => {
    state = { ...state, ...change };
    writeAddress(state, site.options);
    draw();
  };
  /** @type {RunSelection} */
  const selection = {
    has: (run) => selected.has(run.id),
    set(runs, chosen) {
      for (const { id } of runs) {
        selected[chosen ? "add" : "delete"](id);
      }
      update({ runs: [...selected] });
    },
  };
  /** @type {Host} */
  const host = {
    get options() {
      return state.options;
    },
    change: (change) => update({ options: { ...state.options, ...change } }),
    selection,
    fetchJSON: site.live ? fetchJSON : undefined,
  };

  const picker = runPicker(selection, (filter) => update({ filter }));
  const panels = site.tabs.map((tab, i) => {
    const body = el("div", { role: "tabpanel", hidden: true });
    const button = el("button", { role: "tab", name: tab.kind, onclick: () => update({ tab: tab.kind }) }, tab.title);
    return { tab, body, button, render: views[i](body, host) };
  });
  const messages = box("");
  const connection = el("span", { className: "note" });
  const main = el("main", {}, messages, ...panels.map(({ body }) => body));
  const tabs = el("nav", { role: "tablist" }, ...panels.map(({ button }) => button));
  createRoot(element, () => draw()).append(box("page", el("h1", {}, site.title), el("header", {}, tabs, connection), picker.element, main));

  /** @param {boolean} [onlyIfChanged] leaves the open tab alone if what it shows has not changed */
  async function draw(onlyIfChanged = false) {
    const thisDraw = ++latestDraw;
    const byID = new Map(source.runs.map((run) => [run.id, run]));
    selected = new Set(state.runs ?? latestRuns(source.runs).map((run) => run.id));
    const chosen = [...selected].flatMap((id) => byID.get(id) ?? []);
    const matching = filterRuns(source.runs, state.filter);
    const panel = panels.find(({ tab }) => tab.kind === state.tab) ?? panels[0];
    const { maxRuns } = panel.tab;
    const runs = maxRuns ? chosen.slice(-maxRuns) : matching;
    assignColours(chosen);
    picker.show(source.runs, matching, state.filter);
    for (const { button } of panels) {
      button.ariaSelected = String(button === panel.button);
    }
    main.ariaBusy = "true";
    const outcome = await source.load(panel.tab, runs).then((data) => ({ data }), (/** @type {Error} */ error) => ({ error }));
    if (thisDraw !== latestDraw) {
      return;
    }
    const ready = "data" in outcome && runs.length > 0;
    main.ariaBusy = "false";
    for (const { body } of panels) {
      body.hidden = body !== panel.body || !ready;
    }
    setChildren(messages,
      ...source.warnings.map(warning),
      "error" in outcome && warning(outcome.error.message),
      runs.length === 0 && note(source.runs.length === 0 ? "There are no runs yet." : maxRuns ? "Select some runs in the list." : "No run matches the filter."),
      maxRuns !== undefined && chosen.length > maxRuns && note(`This shows the last ${maxRuns} of the ${formatCount(chosen.length)} selected runs.`));
    const inputs = !ready ? [] : [panel, state, ...(maxRuns && !panel.tab.perRun ? [outcome.data] : runs)];
    if (ready && !(onlyIfChanged && sameItems(inputs, lastInputs))) {
      panel.render(runs, outcome.data);
    }
    lastInputs = inputs;
  }

  addEventListener("hashchange", () => update(readAddress(site.options)));
  if (source.refresh) {
    await poll(source.refresh, connection, () => draw(true));
  } else {
    await draw();
  }
}

/**
 * The runs that are selected at first: the latest, with all their seeds, until the colours run out.
 * @param {Run[]} runs
 */
function latestRuns(runs) {
  return groupSeeds(runs, false).slice(-palette.length).flatMap((group) => group.runs);
}

/**
 * Asks the server for changes for as long as the page is open. Slow rounds are
 * spaced out, so that watching never takes much from training.
 * @param {() => Promise<boolean>} refresh
 * @param {HTMLElement} connection says whether the server answers
 * @param {() => Promise<void>} draw
 */
async function poll(refresh, connection, draw) {
  let pressed = false; // drawing now would swallow the click, or end the drag
  for (const name of /** @type {const} */ (["pointerdown", "pointerup", "pointermove"])) {
    addEventListener(name, ({ buttons }) => {
      pressed = buttons === 1;
    });
  }
  for (let first = true; ; first = false) {
    const began = performance.now();
    if (first || !(document.hidden || pressed)) {
      const changed = await refresh().catch(() => undefined);
      connection.textContent = changed === undefined ? "The server does not answer" : "Live";
      connection.className = changed === undefined ? "offline" : "online";
      if (changed) {
        await draw();
      }
    }
    await new Promise((resolve) => setTimeout(resolve, Math.min(Math.max(1000, 4 * (performance.now() - began)), 10000)));
  }
}
