// Each run's score against the time that it took.

import { formatDuration, formatValue } from "../core/format.js";
import { Plot, tooltipContent } from "../core/plot.js";
import { scoredView } from "../core/scored.js";
import { colourOf } from "../core/theme.js";
import { timeAxis } from "../core/ticks.js";
/** @import { Item, ScoredOption } from "../core/scored.js" */
/** @import { View } from "../core/types.js" */

/** @type {View<string>} */
export default function tradeoffView(root, host) {
  return scoredView(root, host, "tradeoff", new Plot(), (/** @type {ScoredOption & {xAxis: [object]}} */ option, runs, score) => {
    const [dots, front] = option.series;
    const data = dots.data.flatMap((item) => {
      const run = runs.get(item.name);
      return run ? [{ ...item, itemStyle: { color: colourOf(run, host) } }] : [];
    });
    /** @type {(item: Item) => HTMLElement} */
    const formatter = ({ name, value: [time, value] }) => tooltipContent(runs.get(name)?.label ?? "", [[score, formatValue(value)], ["time", formatDuration(time)]]);
    // A report's front is that of all its runs, so it goes if a search hides one of its corners.
    const fronts = front.data.every(({ name }) => runs.has(name)) ? [{ ...front, silent: true }] : [];
    return { ...option, series: [{ ...dots, data }, ...fronts], xAxis: timeAxis(option.xAxis[0], data.at(-1)?.value[0]), tooltip: { formatter } };
  });
}
