// Any chart of go-echarts.

import { warning } from "../core/dom.js";
import { Plot } from "../core/plot.js";
/** @import { Chart } from "../core/plot.js" */
/** @import { View } from "../core/types.js" */

/** Where a function may stand. Data never does, so no text of it is run. */
const functionKeys = ["formatter", "valueFormatter", "renderItem", "position"];
const dataKeys = ["value", "dataset"];

/**
 * @param {HTMLElement} root
 * @returns {ReturnType<View<Chart<{tooltip?: object}>>>}
 */
export default function chartView(root) {
  const plot = new Plot();
  root.append(plot.element);
  return async (_, chart) => {
    try {
      const option = structuredClone(chart.option);
      await reviveFunctions(option);
      // A tooltip is drawn on the canvas, where nothing is taken for HTML.
      plot.draw({ ...chart, option: { ...option, tooltip: { ...option.tooltip, renderMode: "richText" } } });
    } catch (error) {
      root.replaceChildren(warning(`The chart cannot be drawn: ${error}`));
    }
  };
}

/**
 * Turns what opts.FuncOpts has marked into functions, and a formatter's line breaks into those of text.
 * @param {object} part of an option
 */
async function reviveFunctions(part) {
  /** @type {(result: unknown) => unknown} */
  const plain = (result) => (typeof result === "string" ? result.replace(/<br\s*\/?>/g, "\n") : result);
  for (const [key, value] of Object.entries(part)) {
    if (typeof value === "string" && functionKeys.includes(key)) {
      const [, source] = value.match(/^__f__(.*)__f__$/s) ?? [];
      const module = source && (await import(URL.createObjectURL(new Blob([`export default (${source})`], { type: "text/javascript" }))));
      Reflect.set(part, key, module ? (/** @type {unknown[]} */ ...given) => plain(module.default(...given)) : plain(value));
    } else if (typeof value === "object" && value !== null && !dataKeys.includes(key)) {
      await reviveFunctions(value);
    }
  }
}
