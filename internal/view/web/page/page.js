// The report and the dashboard: a list of runs beside a tab for each view.

import { palette } from "../core/assets.js";
import { box, el, note, sameItems, setChildren, warning } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { blankOptions, createRoot } from "../core/mount.js";
import { groupSeeds, settingValues } from "../core/runs.js";
import { assignColours, colourIndex } from "../core/theme.js";
import { readAddress, writeAddress } from "./address.js";
import { runPicker } from "./picker.js";
import { embeddedSource, fetchJSON, serverSource } from "./source.js";
/** @import { Host, Run, RunSelection, View } from "../core/types.js" */
/** @import { PageState } from "./address.js" */
/** @import { Site, Tab } from "./source.js" */

/**
 * @param {HTMLElement} element
 * @param {Site} site
 * @param {View<unknown>[]} views one for each tab
 */
export async function openPage(element, site, views) {
  const source = site.live ? serverSource() : embeddedSource(site);
  const defaults = { ...blankOptions, ...site.options };
  let state = readAddress(defaults);
  let latestDraw = 0;
  /** @type {unknown[]} what the open tab was last drawn from */
  let lastInputs = [];

  /** @type {Set<string>} in the order of their selection */
  let selected = new Set();
  /** Gives the selected runs their colours, and returns them. */
  const select = () => {
    const byID = new Map(source.runs.map((run) => [run.id, run]));
    selected = new Set(state.runs ?? latestRuns(source.runs).map((run) => run.id));
    const runs = Array.from(selected, (id) => byID.get(id));
    const chosen = runs.filter((run) => run !== undefined);
    assignColours(chosen, state.colours.filter((_, i) => runs[i]));
    return chosen;
  };
  /** @param {Partial<PageState>} change */
  const update = (change) => {
    state = { ...state, ...change, colours: [] };
    const chosen = select();
    state = { ...state, runs: state.runs && chosen.map((run) => run.id), colours: chosen.map(colourIndex) };
    writeAddress(state, defaults);
    draw();
  };
  /** @type {RunSelection} */
  const selection = {
    has: (run) => selected.has(run.id),
    set(runs, chosen) {
      const ids = new Set(runs.map((run) => run.id));
      update({ runs: [...(chosen ? selected.union(ids) : selected.difference(ids))] });
    },
    only: (runs) => update({ runs: runs.map((run) => run.id) }),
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

  const picker = runPicker(selection, site.live, (filter) => update({ filter }));
  const panels = site.tabs.map((tab, i) => {
    const body = el("div", { role: "tabpanel", hidden: true });
    const button = el("button", { role: "tab", name: tab.kind, onclick: () => update({ tab: tab.kind }) }, tab.title);
    return { tab, body, button, render: views[i](body, host) };
  });
  const messages = box("");
  const connection = el("span", { className: "note" });
  const main = el("main", {}, messages, ...panels.map(({ body }) => body));
  /** @type {(event: KeyboardEvent) => void} */
  const onkeydown = ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = step && panels.at((panels.findIndex(({ button }) => button === target) + step) % panels.length);
    if (next) {
      next.button.focus();
      next.button.click();
    }
  };
  const tabs = el("nav", { role: "tablist", onkeydown }, ...panels.map(({ button }) => button));
  createRoot(element, () => draw()).append(box("page", el("h1", {}, site.title), el("header", {}, tabs, connection), picker.element, main));

  /** @type {(runs: Run[]) => boolean} */
  const isGrouped = (runs) => settingValues(runs, state.options.group).length > 1;

  /** @param {boolean} [onlyIfChanged] leaves the open tab alone if what it shows has not changed */
  async function draw(onlyIfChanged = false) {
    const thisDraw = ++latestDraw;
    const { matching = [], fault } = await source.filter(state.filter).then(
      (matching) => ({ matching, fault: undefined }),
      (/** @type {Error} */ error) => ({ matching: undefined, fault: error.message }));
    if (thisDraw !== latestDraw) {
      return;
    }
    const chosen = select();
    const panel = panels.find(({ tab }) => tab.kind === state.tab) ?? panels[0];
    const { runs, remark } = runsOf({ ...panel.tab, maxRuns: (site.live && isGrouped(chosen) && panel.tab.maxGrouped) || panel.tab.maxRuns }, source.runs, matching, chosen);
    const gone = selected.size - chosen.length;
    picker.show({ all: source.runs, matching, filter: state.filter, fault, locked: Boolean(panel.tab.runs) });
    for (const { button, body } of panels) {
      button.ariaSelected = String(button === panel.button);
      body.hidden = body !== panel.body || runs.length === 0;
      if (body.hidden) { // a dialog that is out of sight would still take every click
        body.querySelector("dialog")?.close();
      }
    }
    const notes = [
      ...source.warnings.map(warning),
      gone > 0 && warning(`${formatCount(gone)} of the runs that this address names ${gone > 1 ? "are" : "is"} not here, and may have been deleted.`),
      remark && note(remark),
    ];
    setChildren(messages, ...notes);
    const inputs = [panel, state, ...runs];
    if (runs.length > 0 && !(onlyIfChanged && sameItems(inputs, lastInputs))) {
      lastInputs = inputs;
      main.ariaBusy = "true";
      try {
        await panel.render(runs, site.data?.[panel.tab.kind]);
      } catch (error) {
        if (thisDraw === latestDraw) {
          [panel.body.hidden, lastInputs] = [true, []];
          panel.body.querySelector("dialog")?.close();
          setChildren(messages, ...notes, warning(error instanceof Error ? error.message : String(error)));
        }
      }
    }
    if (thisDraw === latestDraw) {
      main.ariaBusy = "false";
    }
  }

  addEventListener("hashchange", () => {
    state = readAddress(defaults);
    draw();
  });
  if (source.refresh) {
    await poll(source.refresh, connection, () => draw(true));
  } else {
    await draw();
  }
}

/**
 * The runs that a tab shows, and what to say of them.
 * @param {Tab} tab
 * @param {Run[]} all
 * @param {Run[]} matching the filter
 * @param {Run[]} chosen
 * @returns {{runs: Run[], remark: string | false}}
 */
function runsOf({ runs: held, maxRuns, ended }, all, matching, chosen) {
  if (all.length === 0) {
    return { runs: [], remark: "There are no runs yet." };
  }
  if (held) {
    const runs = all.filter((run) => held.includes(run.id));
    assignColours(runs);
    return { runs, remark: runs.length > 1 && "This tab has all of the report's runs. To choose among them, use caplab serve, or make a report of fewer." };
  }
  if (!maxRuns) {
    return { runs: matching, remark: matching.length === 0 && "No run matches the filter." };
  }
  const runs = chosen.filter((run) => !ended || run.status !== "running");
  if (runs.length === 0) {
    return { runs, remark: chosen.length > 0 ? "These runs have captions once they end." : "Select some runs in the list." };
  }
  return { runs: runs.slice(-maxRuns), remark: runs.length > maxRuns && `This shows the last ${maxRuns} of the ${formatCount(runs.length)} selected runs.` };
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
