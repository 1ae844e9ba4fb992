// Parallel coordinates: a line for each run, through its settings to its score.

import { formatValue } from "../core/format.js";
import { Plot, tooltipContent } from "../core/plot.js";
import { settingOf } from "../core/runs.js";
import { scoredView } from "../core/scored.js";
import { colourOf } from "../core/theme.js";
/** @import { Item, ScoredOption } from "../core/scored.js" */
/** @import { View } from "../core/types.js" */

/** @typedef {ScoredOption & {parallelAxis: {id: string}[]}} ParallelOption whose axes are "setting KEY", and then "score" */

/** @type {View<string>} */
export default function parallelView(root, host) {
  /** @type {() => Record<string, number[][]>} the stretches that were dragged out, by axis */
  const picked = () => Object.fromEntries(Array.from(new URLSearchParams(host.options.pick), ([axis, text]) => [axis, text.split(" ").map((ends) => ends.split("_").map(Number))]));
  /** @type {string[]} */
  let axes = [];
  let restoring = false;
  const plot = new Plot((chart) =>
    chart.on("axisareaselected", (/** @type {{parallelAxisId: string, intervals: number[][]}} */ { parallelAxisId, intervals }) => {
      const stretches = Object.entries({ ...picked(), [parallelAxisId]: intervals }).filter(([, all]) => all.length > 0);
      const pick = String(new URLSearchParams(stretches.map(([axis, all]) => [axis, all.map((ends) => ends.map((end) => end.toPrecision(4)).join("_")).join(" ")])));
      if (!restoring) {
        setTimeout(host.change, 0, { pick }); // ECharts must finish with the event first
      }
    }));

  const draw = scoredView(root, host, "parallel", plot, (/** @type {ParallelOption} */ option, runs, score) => {
    const [lines] = option.series;
    const data = lines.data.flatMap((item) => {
      const run = runs.get(item.name);
      return run ? [{ ...item, lineStyle: { color: colourOf(run, host) } }] : [];
    });
    axes = option.parallelAxis.map(({ id }) => id);
    /** @type {(item: Item) => HTMLElement | undefined} */
    const formatter = ({ name, value }) => {
      const [run, keys] = [runs.get(name), axes.slice(0, -1).map((id) => id.replace("setting ", ""))];
      return run && tooltipContent(run.label, [[score, formatValue(value[keys.length])], ...keys.map((key) => /** @type {[string, string]} */ ([key, settingOf(run, key)]))]);
    };
    return { ...option, series: { ...lines, data }, parallelAxis: option.parallelAxis.map((axis) => ({ ...axis, realtime: false })), tooltip: { formatter } };
  });

  return async (runs, held) => {
    await draw(runs, held);
    restoring = true;
    for (const [parallelAxisId, intervals] of Object.entries(picked()).filter(([axis]) => axes.includes(axis))) {
      plot.chart?.dispatchAction({ type: "axisAreaSelect", parallelAxisId, intervals });
    }
    plot.chart?.setOption({}, false); // which draws the stretches on their axes
    restoring = false;
  };
}
