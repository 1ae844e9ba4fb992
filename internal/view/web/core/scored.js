// A chart of one score of each run, under the menus that choose the score.

import { scoreWarnings } from "./comparable.js";
import { dataSource } from "./data.js";
import { box, el, note, setChildren, swatch } from "./dom.js";
import { formatDuration, formatValue } from "./format.js";
import { differingSettings, groupSeeds, scoreOf, settingOf } from "./runs.js";
import { imageCount, scoreMenus } from "./scores.js";
import { colourOf } from "./theme.js";
/** @import { Chart, Plot } from "./plot.js" */
/** @import { Host, Run } from "./types.js" */

/** @typedef {{name: string, value: number[]}} Item named by its run's id */
/** @typedef {{series: {data: Item[]}[]}} ScoredOption */

/**
 * @template {ScoredOption} Option
 * @param {HTMLElement} root
 * @param {Host} host
 * @param {string} kind
 * @param {Plot} plot
 * @param {(option: Option, runs: Map<string, Run>, score: string) => object} finish gives the option that is drawn, of the runs in sight
 * @returns {(runs: Run[], held: string) => Promise<void>}
 */
export function scoredView(root, host, kind, plot, finish) {
  const [menus, messages, legend, footer] = [scoreMenus(host), box(""), box("legend"), box("")];
  /** @type {ReturnType<typeof dataSource<(Chart<Option | null> & {data: string, score: string})[]>>} */
  const load = dataSource(host, kind);
  root.append(box("controls", menus.data, menus.score), messages, legend, plot.element, footer);

  return async (all, held) => {
    const { data, score } = menus.choose(all);
    const charts = await load(all, held, { data, score });
    if (!charts) {
      return;
    }
    const chart = charts.find((chart) => chart.data === data && chart.score === score);
    const drawn = new Set(chart?.option?.series[0].data.map(({ name }) => name));
    const runs = all.filter(({ id }) => drawn.has(id));
    const groups = groupSeeds(runs.filter((run) => host.selection?.has(run) ?? true), false);
    const entries = groups.map(({ runs: [run] }) => ({ label: run.groupLabel, colour: colourOf(run) }));
    setChildren(messages, ...scoreWarnings(runs, data, [score]));
    setChildren(legend, ...entries.map(({ label, colour }) => el("span", {}, swatch(colour), label)));
    const counts = [...new Set(runs.flatMap((run) => imageCount(run, data) ?? []))].sort((a, b) => a - b);
    const rest = counts.length > 0 ? ` The scores are of ${counts.length > 1 ? `${counts[0]} to ` : ""}${counts.at(-1)} images.` : "";
    setChildren(footer, note(score && chart?.note ? chart.note + rest : "No run has a score yet."));
    plot.element.hidden = runs.length === 0;
    if (chart?.option && runs.length > 0) {
      const values = () => {
        const keys = kind === "parallel" ? differingSettings(runs) : [];
        const rows = runs.map((run) => [run.label, formatValue(scoreOf(run, data, score) ?? NaN), formatDuration(run.elapsed), ...keys.map((key) => settingOf(run, key))]);
        return [["run", score, "time", ...keys], ...rows];
      };
      plot.draw({ ...chart, note: "", option: finish(chart.option, new Map(runs.map((run) => [run.id, run])), score) }, entries.slice(0, 40), values);
    }
  };
}
