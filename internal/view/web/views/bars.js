// A bar chart or a histogram.

import { palette } from "../core/assets.js";
import { formatValue } from "../core/format.js";
import { axisStyle, Plot, tooltip, tooltipContent } from "../core/plot.js";
/** @import { Value, View } from "../core/types.js" */

/** @type {View<{title: string, labels: string[], values: Value[], histogram: boolean}>} */
export default function barsView(root) {
  const plot = new Plot(280);
  root.append(plot.element);
  return (_, { title, labels, values, histogram }) => {
    // Words read best beside horizontal bars, and numbers under vertical ones.
    const vertical = histogram || labels.every((label) => label.length <= 4);
    if (!vertical) {
      plot.area.style.height = `${Math.min(22 * labels.length + 40, 1200)}px`;
    }
    /** @type {(i: number) => string} */
    const valueText = (i) => (typeof values[i] === "number" ? formatValue(values[i]) : values[i]);
    plot.draw(title, (theme) => {
      const categoryAxis = { ...axisStyle(theme, String, { width: 220, overflow: "truncate" }), type: "category", data: labels, inverse: !vertical };
      const valueAxis = axisStyle(theme, formatValue);
      return {
        grid: { left: 8, right: vertical ? 16 : 56, top: 16, bottom: 8, containLabel: true },
        xAxis: vertical ? categoryAxis : valueAxis,
        yAxis: vertical ? valueAxis : categoryAxis,
        series: {
          type: "bar",
          data: values.map((value) => (typeof value === "number" ? value : null)),
          color: palette[0],
          barCategoryGap: histogram ? "6%" : "28%",
          label: { show: !vertical, position: "right", color: theme.faint, formatter: (/** @type {{dataIndex: number}} */ { dataIndex }) => valueText(dataIndex) },
        },
        tooltip: tooltip(theme, "axis", (/** @type {{dataIndex: number}[]} */ [{ dataIndex }]) => tooltipContent(title, [[labels[dataIndex], valueText(dataIndex)]])),
      };
    });
  };
}
