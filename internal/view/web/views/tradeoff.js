// Each run's score against the time that it took.

/** @type {View<null>} */
function tradeoffView(root, host) {
  const measures = measureMenus(host);
  const plot = new Plot(400);
  const [messages, footer] = [box(""), box("")];
  root.append(box("controls", measures.data, measures.score), messages, plot.element, footer);

  return (all) => {
    const { data, score, sign } = measures.choose(all);
    const runs = all.filter((run) => own(scoresOf(run, data), score) !== undefined).sort((a, b) => a.elapsed - b.elapsed);
    const points = runs.map((run) => [run.elapsed, scoresOf(run, data)[score]]);
    /** @type {number[][]} */
    const frontier = [];
    for (const point of points) {
      const last = frontier.at(-1);
      if (!last || sign(score) * (point[1] - last[1]) > 0) {
        frontier.push(point);
      }
    }
    plot.element.hidden = runs.length === 0;
    fill(messages, unlikeWarning(runs, data));
    fill(footer, note(runs.length === 0 ? "No run has a score yet." : "The dashed line joins the runs that no quicker run beats."));
    plot.draw(`${score} (${data}) against training time`, (theme) => ({
      grid: { left: 12, right: 60, top: 28, bottom: 28, containLabel: true },
      xAxis: { ...axisLook(theme, formatDuration), ...timeTicks(runs.at(-1)?.elapsed ?? 0), name: "training time" },
      yAxis: { ...axisLook(theme, formatValue), scale: true },
      series: [
        { type: "line", data: frontier, step: "end", symbol: "none", silent: true, lineStyle: { color: theme.faint, type: "dashed", width: 1 } },
        {
          type: "scatter",
          symbolSize: runs.length > 200 ? 6 : 12,
          data: runs.map((run, i) => ({ value: points[i], itemStyle: { color: colourOf(run, host) }, label: { show: host.selection?.has(run) ?? true } })),
          label: { show: true, position: "top", color: theme.text, formatter: (/** @type {{dataIndex: number}} */ { dataIndex }) => runs[dataIndex].label },
          labelLayout: { hideOverlap: true },
        },
      ],
      tooltip: tooltip(theme, "item", (/** @type {{dataIndex: number}} */ { dataIndex }) =>
        tip(runs[dataIndex].label, [[score, formatValue(points[dataIndex][1])], ["time", formatDuration(points[dataIndex][0])]])),
    }));
  };
}
