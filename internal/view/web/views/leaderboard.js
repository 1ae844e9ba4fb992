// A table of runs that sorts and filters.

/** @typedef {{label: string, runs: Run[]}} Entry a run, or several seeds */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} className
 * @property {number} sign is 1 if the highest comes first, and else -1
 * @property {(entry: Entry) => number | string | undefined} value
 * @property {(entry: Entry) => Child[]} cell
 */

const rowsAtOnce = 100;
const fewSettings = 4;

/** @type {View<null>} */
function leaderboardView(root, host) {
  let sort = { key: "", reversed: false };
  let limit = rowsAtOnce;
  const measures = measureMenus(host);
  const seeds = toggle("Mean of seeds", (on) => host.change({ each: !on }));
  const search = Object.assign(searchBox("Filter runs", () => host.change({})), { title: filterHelp, hidden: Boolean(host.selection) });
  const [messages, sheet, footer] = [box(""), box("card sheet"), box("")];
  root.append(box("controls", search, measures.data, seeds.element), messages, sheet, footer);

  return (all) => {
    const runs = filterRuns(all, search.value);
    const measure = measures.choose(runs);
    const entries = groupSeeds(runs, host.options.each);
    const scores = [...new Set([measure.score, ...measure.scores])].filter(Boolean).map((name) => scoreColumn(entries, measure, name));
    const settings = differingSettings(runs).map(settingColumn);
    // A few settings, as in a sweep, are what the rows are read by. Many would push the scores out of sight.
    const middle = settings.length <= fewSettings ? [...settings, ...scores] : [...scores, ...settings];
    const columns = [nameColumn(host), ...middle, ...runColumns()];
    const sorted = columns.find(({ key }) => key === sort.key) ?? scores[0] ?? columns[0];
    const reversed = sorted.key === sort.key && sort.reversed;
    const sign = reversed ? -sorted.sign : sorted.sign;
    const values = new Map(entries.map((entry) => [entry, sorted.value(entry)]));
    entries.sort((first, second) => {
      const [a, b] = [values.get(first), values.get(second)];
      if (a === undefined || b === undefined) {
        return Number(a === undefined) - Number(b === undefined);
      }
      return sign * (typeof a === "number" && typeof b === "number" ? b - a : compareText(String(b), String(a)));
    });

    const headings = columns.map((column) => {
      const onclick = () => {
        sort = { key: column.key, reversed: column === sorted && !reversed };
        host.change({});
      };
      const ariaSort = column !== sorted ? "none" : sign > 0 ? "descending" : "ascending";
      return el("th", { className: column.className, ariaSort }, el("button", { onclick }, column.title));
    });
    const rows = entries.slice(0, limit).map((entry) => el("tr", {}, ...columns.map(({ className, cell }) => el("td", { className }, ...cell(entry)))));
    seeds.show(!host.options.each, hasSeeds(runs));
    fill(messages, unlikeWarning(runs, measure.data));
    fill(sheet, el("table", { className: "leaderboard" }, el("thead", {}, el("tr", {}, ...headings)), el("tbody", {}, ...rows)));
    fill(footer,
      moreButton(entries.length - limit, () => {
        limit += rowsAtOnce;
        host.change({});
      }),
      note([
        runs.length === 0 && "No run matches.",
        runs.some((run) => own(run.intervals, measure.data)) && "Brackets hold 95% intervals.",
        entries.length < runs.length && "Seeds show as their mean ± standard deviation, and their count.",
      ].filter(Boolean).join(" ")));
  };
}

/**
 * @param {Host} host
 * @returns {Column}
 */
function nameColumn(host) {
  const { selection } = host;
  return {
    key: "run",
    title: "run",
    className: "name",
    sign: -1,
    value: ({ label }) => label,
    cell: ({ label, runs }) => [
      el("label", { title: runs.map((run) => run.id).join(", ") },
        selection ? runCheckbox(runs, selection) : swatch(colourOf(runs[0], host)),
        label,
        ...[...new Set(runs.flatMap((run) => run.tags ?? []))].map((tag) => el("span", { className: "tag" }, tag))),
    ],
  };
}

/**
 * @param {Entry[]} entries
 * @param {Measure} measure
 * @param {string} name
 * @returns {Column}
 */
function scoreColumn(entries, { data, sign }, name) {
  /** @type {(entry: Entry) => number[]} */
  const values = ({ runs }) => runs.flatMap((run) => own(scoresOf(run, data), name) ?? []);
  /** @type {(entry: Entry) => number | undefined} */
  const value = (entry) => (values(entry).length > 0 ? spread(values(entry)).mean : undefined);
  const means = entries.flatMap((entry) => value(entry) ?? []);
  const best = means.reduce((a, b) => Math.max(a, sign(name) * b), -Infinity);
  const format = means.some((mean) => Math.abs(mean) >= 0.01) ? formatScore : formatValue;
  /** @type {(entry: Entry) => string | undefined} */
  const detail = (entry) => {
    const scored = entry.runs.filter((run) => own(scoresOf(run, data), name) !== undefined);
    if (scored.length > 1) {
      return `± ${format(spread(values(entry)).deviation)} (${scored.length})`;
    }
    const interval = own(own(scored[0].intervals, data), name);
    return data === bestLogged ? `step ${formatCount(own(scored[0].metrics, name)?.best_step ?? 0)}` : interval && formatInterval(interval, format);
  };
  return {
    key: `score ${name}`,
    title: name,
    className: "number",
    sign: sign(name),
    value,
    cell(entry) {
      const mean = value(entry);
      const leads = mean !== undefined && entries.length > 1 && sign(name) * mean === best;
      return mean === undefined ? [] : [el(leads ? "strong" : "span", {}, format(mean)), el("small", {}, detail(entry))];
    },
  };
}

/** @returns {Column[]} */
function runColumns() {
  /** @type {(entry: Entry) => number} */
  const elapsed = ({ runs }) => spread(runs.map((run) => run.elapsed)).mean;
  /** @type {(entry: Entry) => number} */
  const started = ({ runs }) => Date.parse(runs[0].created);
  /** @type {(entry: Entry) => string[]} */
  const statuses = ({ runs }) => [...new Set(runs.map((run) => run.status))];
  return [
    { key: "started", title: "started", className: "", sign: 1, value: started, cell: (entry) => [new Date(started(entry)).toLocaleString("sv").slice(0, 16)] },
    { key: "time", title: "time", className: "number", sign: -1, value: elapsed, cell: (entry) => [formatDuration(elapsed(entry))] },
    { key: "status", title: "status", className: "", sign: -1, value: (entry) => statuses(entry).join(), cell: (entry) => statuses(entry).map(statusBadge) },
  ];
}

/**
 * @param {string} key
 * @returns {Column}
 */
function settingColumn(key) {
  /** @type {(entry: Entry) => string} */
  const text = ({ runs }) => [...new Set(runs.map((run) => settingOf(run, key)))].sort(compareText).join(", ");
  return {
    key: `setting ${key}`,
    title: key,
    className: "setting",
    sign: -1,
    value: (entry) => text(entry) || undefined,
    cell: (entry) => [el("span", { title: text(entry) }, text(entry))],
  };
}
