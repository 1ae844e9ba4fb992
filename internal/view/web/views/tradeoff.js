// Each run's score against the time that it took.

import { box, note, setChildren } from "../core/dom.js";
import { formatDuration, formatValue } from "../core/format.js";
import { axisStyle, Plot, timeTicks, tooltip, tooltipContent } from "../core/plot.js";
import { scoresOf } from "../core/runs.js";
import { scoreChart } from "../core/scores.js";
import { colourOf } from "../core/theme.js";
/** @import { View } from "../core/types.js" */

/** @type {View<null>} */
export default function tradeoffView(root, host) {
  const [plot, footer] = [new Plot(400), box("")];
  const chooseScore = scoreChart(root, host, plot.element, footer);

  return (all) => {
    const { data, score, sign, runs } = chooseScore(all);
    runs.sort((a, b) => a.elapsed - b.elapsed);
    const points = runs.map((run) => [run.elapsed, scoresOf(run, data)[score]]);
    /** @type {number[][]} */
    const paretoFront = [];
    for (const point of points) {
      const last = paretoFront.at(-1);
      if (!last || sign(score) * (point[1] - last[1]) > 0) {
        paretoFront.push(point);
      }
    }
    plot.element.hidden = runs.length === 0;
    setChildren(footer, note(runs.length === 0 ? "No run has a score yet." : "The dashed line joins the runs that no quicker run beats."));
    plot.draw(`${score} (${data}) against training time`, (theme) => ({
      grid: { left: 12, right: 60, top: 28, bottom: 28, containLabel: true },
      xAxis: { ...axisStyle(theme, formatDuration), ...timeTicks(runs.at(-1)?.elapsed ?? 0), name: "training time" },
      yAxis: { ...axisStyle(theme, formatValue), scale: true },
      series: [
        { type: "line", data: paretoFront, step: "end", symbol: "none", silent: true, lineStyle: { color: theme.faint, type: "dashed", width: 1 } },
        {
          type: "scatter",
          symbolSize: runs.length > 200 ? 6 : 12,
          data: runs.map((run, i) => ({ value: points[i], itemStyle: { color: colourOf(run, host) }, label: { show: host.selection?.has(run) ?? true } })),
          label: { show: true, position: "top", color: theme.text, formatter: (/** @type {{dataIndex: number}} */ { dataIndex }) => runs[dataIndex].label },
          labelLayout: { hideOverlap: true },
        },
      ],
      tooltip: tooltip(theme, "item", (/** @type {{dataIndex: number}} */ { dataIndex }) =>
        tooltipContent(runs[dataIndex].label, [[score, formatValue(points[dataIndex][1])], ["time", formatDuration(points[dataIndex][0])]])),
    }));
  };
}
