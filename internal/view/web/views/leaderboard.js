// A table of runs that sorts and filters.

import { alike, scoreWarnings } from "../core/comparable.js";
import { groupMenu, pager, runCheckbox, searchBox, seedsToggle } from "../core/controls.js";
import { box, el, note, setChildren, statusBadge, swatch, warning } from "../core/dom.js";
import { isWords, onlyWords, searchRuns } from "../core/filter.js";
import { compareText, formatCount, formatDuration, formatInterval, formatScore, formatValue } from "../core/format.js";
import { bestLogged, differingSettings, getOwn, groupBySetting, groupSeeds, hasSeeds, isImported, meanAndDeviation, scoreOf, settingValues } from "../core/runs.js";
import { imageCount, scoreMenus } from "../core/scores.js";
import { colourOf } from "../core/theme.js";
/** @import { Child } from "../core/dom.js" */
/** @import { RunGroup } from "../core/runs.js" */
/** @import { ScoreChoice } from "../core/scores.js" */
/** @import { Host, Run, View } from "../core/types.js" */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} className
 * @property {number} sign is 1 if the highest comes first, and else -1
 * @property {(group: RunGroup) => number | string | undefined} value
 * @property {(group: RunGroup) => Child[]} cell
 */

const fewSettings = 4;

/** @type {View<null>} */
export default function leaderboardView(root, host) {
  const pages = pager(100, () => host.change({}));
  const menus = scoreMenus(host);
  const seeds = seedsToggle(host);
  const grouping = groupMenu(host);
  const search = Object.assign(searchBox("Find runs by name or tag", () => host.change({})), { hidden: Boolean(host.selection) });
  const [messages, sheet, footer] = [box(""), box("card sheet"), box("")];
  root.append(box("controls", search, menus.data, grouping.element, seeds.element), messages, sheet, footer);

  return (all) => {
    const runs = searchRuns(all, search.value);
    const sort = { key: host.options.sort.replace(/^-/, ""), reversed: host.options.sort.startsWith("-") };
    const choice = menus.choose(runs);
    const by = grouping.choose(runs);
    const rankedBy = choice.scores.find((name) => sort.key === `score ${name}`) ?? choice.score;
    // Runs are joined and ranked only among those whose score was measured alike.
    const { sets } = alike(runs, choice.data, rankedBy);
    const setOf = new Map(sets.flatMap((set, i) => set.map((run) => [run, i])));
    const groups = (by ? groupBySetting(runs, by) : groupSeeds(runs, host.options.each)).flatMap(({ label, runs }) =>
      Array.from(Map.groupBy(runs, (run) => setOf.get(run) ?? 0).values(), (part) => ({ label: part.length < runs.length && part.length === 1 && !by ? part[0].label : label, runs: part })));
    /** @type {(group: RunGroup) => number} */
    const block = ({ runs }) => (sorted.key.startsWith("score ") ? (setOf.get(runs[0]) ?? 0) : 0);
    const scores = [...new Set([choice.score, ...choice.scores])].filter(Boolean).map((name) => scoreColumn(groups, choice, name));
    const settings = differingSettings(runs.filter((run) => !isImported(run))).map(settingColumn);
    // A few settings, as in a sweep, are what the rows are read by. Many would push the other scores out of sight.
    const middle = settings.length <= fewSettings ? [...scores.slice(0, 1), ...settings, ...scores.slice(1)] : [...scores, ...settings];
    const columns = [nameColumn(host), ...middle.slice(0, 1), ...imageColumns(groups, choice.data), ...middle.slice(1), ...runColumns()];
    const sorted = columns.find(({ key }) => key === sort.key) ?? scores[0] ?? columns[0];
    const reversed = sorted.key === sort.key && sort.reversed;
    const sign = reversed ? -sorted.sign : sorted.sign;
    const values = new Map(groups.map((group) => [group, sorted.value(group)]));
    groups.sort((first, second) => {
      const [a, b] = [values.get(first), values.get(second)];
      if (a === undefined || b === undefined) {
        return Number(a === undefined) - Number(b === undefined);
      }
      return block(first) - block(second) || sign * (typeof a === "number" && typeof b === "number" ? b - a : compareText(String(b), String(a)));
    });

    const headings = columns.map((column) => {
      const onclick = () => host.change({ sort: `${column === sorted && !reversed ? "-" : ""}${column.key}` });
      const ariaSort = column !== sorted ? "none" : sign > 0 ? "descending" : "ascending";
      return el("th", { className: column.className, ariaSort }, el("button", { onclick }, column.title));
    });
    const rows = groups.slice(0, pages.limit).map((group, i) =>
      el("tr", { className: i > 0 && values.get(group) !== undefined && block(group) !== block(groups[i - 1]) ? "apart" : "" }, ...columns.map(({ className, cell }) => el("td", { className }, ...cell(group)))));
    seeds.show(hasSeeds(runs) && !by);
    setChildren(messages, runs.length === 0 && !isWords(search.value) && warning(onlyWords), ...scoreWarnings(runs, choice.data, choice.scores));
    setChildren(sheet, el("table", { className: "leaderboard" }, el("thead", {}, el("tr", {}, ...headings)), el("tbody", {}, ...rows)));
    setChildren(footer,
      pages.button(groups.length),
      note([
        runs.length === 0 && "No run matches.",
        runs.some((run) => getOwn(run.intervals, choice.data)) && "Brackets hold 95% intervals.",
        groups.length < runs.length && `${by ? "Groups" : "Seeds"} show as their mean ± standard deviation, and their count.`,
        sets.length > 1 && "A heavy line parts runs whose scores were not measured alike.",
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
        el("span", {}, label),
        ...[...new Set(runs.flatMap((run) => run.tags ?? []))].map((tag) => el("span", { className: "tag" }, tag)).slice(0, 8)),
      ...[...new Set(runs.flatMap((run) => run.note ?? []))].slice(0, 3).map((text) => el("small", { className: "remark", title: text }, text)),
    ],
  };
}

/**
 * @param {RunGroup[]} groups
 * @param {ScoreChoice} choice
 * @param {string} name
 * @returns {Column}
 */
function scoreColumn(groups, { data, sign }, name) {
  const { sets } = alike(groups.flatMap(({ runs }) => runs), data, name);
  const latest = new Set(sets[0]);
  /** @type {(runs: Run[]) => boolean} */
  const isMixed = (runs) => sets.length > 1 && alike(runs, data, name).sets.length > 1;
  /** @type {(group: RunGroup) => boolean} */
  const isLatest = ({ runs }) => runs.some((run) => latest.has(run));
  /** @type {(group: RunGroup) => number[]} */
  const values = ({ runs }) => (isMixed(runs) ? [] : runs.flatMap((run) => scoreOf(run, data, name) ?? []));
  /** @type {(group: RunGroup) => number | undefined} */
  const value = (group) => (values(group).length > 0 ? meanAndDeviation(values(group)).mean : undefined);
  const means = groups.flatMap((group) => value(group) ?? []);
  const best = groups.filter(isLatest).flatMap((group) => value(group) ?? []).reduce((a, b) => Math.max(a, sign(name) * b), -Infinity);
  const format = means.some((mean) => Math.abs(mean) >= 0.01) ? formatScore : formatValue;
  /** @type {(group: RunGroup) => string | undefined} */
  const detail = (group) => {
    const scored = group.runs.filter((run) => scoreOf(run, data, name) !== undefined);
    if (scored.length > 1) {
      return `± ${format(meanAndDeviation(values(group)).deviation)} (${scored.length})`;
    }
    const interval = getOwn(getOwn(scored[0].intervals, data), name);
    return data === bestLogged ? `step ${formatCount(getOwn(scored[0].metrics, name)?.best_step ?? 0)}` : interval && formatInterval(interval, format);
  };
  return {
    key: `score ${name}`,
    title: name,
    className: "number",
    sign: sign(name),
    value,
    cell(group) {
      const mean = value(group);
      const isBest = mean !== undefined && groups.length > 1 && isLatest(group) && sign(name) * mean === best;
      const marks = isLatest(group) ? {} : { className: "unlike", title: "Not measured as the latest run's was" };
      return mean === undefined ? [isMixed(group.runs) && el("small", {}, "unlike")] : [el(isBest ? "strong" : "span", marks, format(mean)), el("small", {}, detail(group))];
    },
  };
}

/**
 * A column of how many images the scores rest on, if their signatures say.
 * @param {RunGroup[]} groups
 * @param {string} data
 * @returns {Column[]}
 */
function imageColumns(groups, data) {
  /** @type {(group: RunGroup) => number | undefined} */
  const value = ({ runs }) => runs.map((run) => imageCount(run, data)).find(Boolean);
  /** @type {(group: RunGroup) => Child[]} */
  const cell = (group) => [value(group) !== undefined && formatCount(value(group) ?? 0)];
  return groups.some(value) ? [{ key: "images", title: "images", className: "number", sign: 1, value, cell }] : [];
}

/** @returns {Column[]} */
function runColumns() {
  /** @type {(group: RunGroup) => number} */
  const elapsed = ({ runs }) => meanAndDeviation(runs.map((run) => run.elapsed)).mean;
  /** @type {(group: RunGroup) => number} */
  const started = ({ runs }) => Date.parse(runs[0].created);
  /** @type {(group: RunGroup) => string[]} */
  const statuses = ({ runs }) => [...new Set(runs.map((run) => run.status))];
  return [
    { key: "started", title: "started", className: "", sign: 1, value: started, cell: (group) => [new Date(started(group)).toLocaleString("sv").slice(0, 16)] },
    { key: "time", title: "time", className: "number", sign: -1, value: elapsed, cell: (group) => [isImported(group.runs[0]) ? "imported" : formatDuration(elapsed(group))] },
    { key: "status", title: "status", className: "", sign: -1, value: (group) => statuses(group).join(), cell: (group) => statuses(group).map(statusBadge) },
  ];
}

/**
 * @param {string} key
 * @returns {Column}
 */
function settingColumn(key) {
  /** @type {(group: RunGroup) => string} */
  const text = ({ runs }) => settingValues(runs, key).slice(0, 20).join(", ");
  return {
    key: `setting ${key}`,
    title: key,
    className: "setting",
    sign: -1,
    value: (group) => text(group) || undefined,
    cell: (group) => [el("span", { title: text(group) }, text(group))],
  };
}
