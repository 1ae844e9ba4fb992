// The report and the dashboard: a list of runs beside a tab for each view.

/**
 * @param {HTMLElement} element
 * @param {ECharts} library
 * @param {Site} site
 */
async function openPage(element, library, site) {
  echarts = library;
  const source = site.live ? serverSource() : embeddedSource(site);
  let state = readAddress(site.options);
  /** @type {Set<string>} in the order of their selection */
  let selected = new Set();
  let turn = 0;
  /** @type {object[]} what the open tab was last drawn from */
  let drawn = [];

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
      runs.forEach(({ id }) => (chosen ? selected.add(id) : selected.delete(id)));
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
    ask: site.live ? ask : undefined,
  };

  const picker = runPicker(selection, (filter) => update({ filter }));
  const panels = site.tabs.map((tab) => {
    const body = el("div", { role: "tabpanel", hidden: true });
    const button = el("button", { role: "tab", name: tab.kind, onclick: () => update({ tab: tab.kind }) }, tab.title);
    return { tab, body, button, view: allViews()[tab.kind](body, host) };
  });
  const messages = box("");
  const connection = el("span", { className: "note" });
  const main = el("main", {}, messages, ...panels.map(({ body }) => body));
  const tabs = el("nav", { role: "tablist" }, ...panels.map(({ button }) => button));
  isolate(element, () => draw()).append(box("page", el("h1", {}, site.title), el("header", {}, tabs, connection), picker.element, main));

  /** @param {boolean} [onlyNews] leaves the open tab alone if what it shows has not changed */
  async function draw(onlyNews = false) {
    const mine = ++turn;
    const byID = new Map(source.runs.map((run) => [run.id, run]));
    selected = new Set(state.runs ?? latestRuns(source.runs).map((run) => run.id));
    const chosen = [...selected].flatMap((id) => byID.get(id) ?? []);
    const matching = filterRuns(source.runs, state.filter);
    const panel = panels.find(({ tab }) => tab.kind === state.tab) ?? panels[0];
    const { most } = panel.tab;
    const runs = most ? chosen.slice(-most) : matching;
    claimColours(chosen);
    picker.show(source.runs, matching, state.filter);
    panels.forEach(({ button }) => (button.ariaSelected = String(button === panel.button)));
    main.ariaBusy = "true";
    const outcome = await source.load(panel.tab, runs).then((data) => ({ data }), (/** @type {Error} */ error) => ({ error }));
    if (mine !== turn) {
      return;
    }
    const ready = "data" in outcome && runs.length > 0;
    main.ariaBusy = "false";
    panels.forEach(({ body }) => (body.hidden = body !== panel.body || !ready));
    fill(messages,
      ...source.warnings.map(warning),
      "error" in outcome && warning(outcome.error.message),
      runs.length === 0 && note(source.runs.length === 0 ? "There are no runs yet." : most ? "Select some runs in the list." : "No run matches the filter."),
      most !== undefined && chosen.length > most && note(`This shows the last ${most} of the ${formatCount(chosen.length)} selected runs.`));
    const basis = !ready ? [] : [panel, state, ...(most && !panel.tab.perRun ? [outcome.data] : runs)];
    if (ready && !(onlyNews && same(basis, drawn))) {
      panel.view(runs, outcome.data);
    }
    drawn = basis;
  }

  addEventListener("hashchange", () => update(readAddress(site.options)));
  if (source.refresh) {
    await follow(source.refresh, connection, () => draw(true));
  } else {
    await draw();
  }
}

/**
 * The runs that are selected at first: the latest, with all their seeds, until the colours run out.
 * @param {Run[]} runs
 * @returns {Run[]}
 */
function latestRuns(runs) {
  return groupSeeds(runs, false).slice(-palette.length).flatMap((group) => group.runs);
}

/**
 * Asks the server for news for as long as the page is open. Slow rounds are
 * spaced out, so that watching never takes much from training.
 * @param {() => Promise<boolean>} refresh
 * @param {HTMLElement} connection says whether the server answers
 * @param {() => Promise<void>} draw
 */
async function follow(refresh, connection, draw) {
  let pressed = false; // drawing now would swallow the click, or end the drag
  for (const name of /** @type {const} */ (["pointerdown", "pointerup", "pointermove"])) {
    addEventListener(name, ({ buttons }) => (pressed = buttons === 1));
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
