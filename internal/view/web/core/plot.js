// A titled chart, whose option Go has built. It follows its size and the theme, and saves itself as a file.

import echarts from "../echarts/echarts.min.js";
import { box, el, note, swatch } from "./dom.js";
import { saveChart } from "./save.js";
import { chartTheme, themeOf } from "./theme.js";
import { valuesOfOption, valueTable } from "./values.js";
/** @import { LegendEntry } from "./save.js" */
/** @import { Theme } from "./theme.js" */
/** @import { Values } from "./values.js" */

/**
 * @template Option
 * @typedef {{title: string, option: Option, height: number, minWidth?: number, note?: string}} Chart
 */

export class Plot {
  /** @type {{title: string, option: object, legend: LegendEntry[]}} */
  #drawn = { title: "", option: {}, legend: [] };
  /** @type {Theme | undefined} */
  #theme;
  #title = el("span", {});
  #note = note("");
  #table = valueTable();
  /** The latest that it has had. JupyterLab hides everything while it changes its theme. */
  #width = 400;
  #listen;
  /** @type {ReturnType<typeof echarts.init> | undefined} */
  chart;

  /** @param {(chart: ReturnType<typeof echarts.init>) => void} [listen] adds listeners, again whenever the theme changes */
  constructor(listen) {
    this.#listen = listen;
    this.area = el("div", { className: "plot", role: "img" });
    /** @type {(format: string) => void} */
    const save = (format) => saveChart(this.#drawn, this.area, format);
    const buttons = ["SVG", "PNG"].map((format) => el("button", { title: `Save as ${format}`, onclick: () => save(format) }, format));
    this.element = el("figure", { className: "card" }, el("figcaption", {}, this.#title, this.#table.button, ...buttons), box("scroller", this.area), this.#note, this.#table.element);
    new ResizeObserver(() => {
      if (this.area.clientWidth > 0) {
        this.#width = this.area.clientWidth;
        this.chart?.resize({ width: this.#width, height: this.area.clientHeight });
      }
    }).observe(this.area);
    for (const name of ["touchstart", "touchmove", "touchend"]) { // a swipe scrolls the page, and a tap still comes as a click
      this.area.addEventListener(name, (event) => event.stopPropagation(), { capture: true, passive: true });
    }
  }

  /**
   * @param {Chart<object>} chart
   * @param {LegendEntry[]} [legend] is drawn only in a saved file, as a view has its own
   * @param {Values} [values]
   */
  draw({ title, option, height, minWidth = 0, note = "" }, legend = [], values = () => valuesOfOption(option)) {
    this.#drawn = { title, option, legend };
    this.#table.hold(title, values);
    Object.assign(this.#note, { textContent: note, hidden: !note });
    this.#title.textContent = this.area.ariaLabel = title;
    this.area.style.height = `${height}px`;
    this.area.style.minWidth = `${minWidth}px`;
    if (!this.chart || this.#theme !== themeOf(this.element)) {
      this.#theme = themeOf(this.element);
      this.chart?.dispose();
      // The size is given, since the element may not be laid out yet.
      this.chart = echarts.init(this.area, chartTheme(this.#theme), { width: this.area.clientWidth || this.#width, height });
      this.#listen?.(this.chart);
    }
    this.chart.setOption(option, true);
  }
}

/**
 * The content of a tooltip. ECharts parses a string as HTML, so it must be an element.
 * @param {string} title
 * @param {[label: string, value: string, colour?: string][]} rows
 */
export function tooltipContent(title, rows) {
  const cells = rows.flatMap(([label, value, colour]) => [el("span", {}, colour && swatch(colour), label), el("b", {}, value)]);
  return box("tip", el("header", {}, title), ...cells);
}
