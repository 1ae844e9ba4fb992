// A titled ECharts chart that follows its size and saves itself as a file.

import echarts from "../echarts/echarts.min.js";
import { box, el, swatch } from "./dom.js";
import { themeOf, themes } from "./theme.js";
/** @import { Theme } from "./theme.js" */

/** @typedef {(theme: Theme) => object} OptionBuilder */
/** @typedef {{label: string, colour: string}} LegendEntry */

export class Plot {
  /** @type {OptionBuilder} */
  #buildOption = () => ({});
  /** @type {LegendEntry[]} */
  #legend = [];
  #title = el("span", {});

  /** @param {number} height */
  constructor(height) {
    this.area = el("div", { className: "plot", role: "img", style: `height: ${height}px` });
    const buttons = ["SVG", "PNG"].map((format) => el("button", { title: `Save as ${format}`, onclick: () => this.#save(format) }, format));
    this.element = el("figure", { className: "card" }, el("figcaption", {}, this.#title, ...buttons), this.area);
    // The size is given, since the element may not be laid out yet.
    this.chart = echarts.init(this.area, null, { width: 400, height });
    const fit = () => this.area.clientWidth > 0 && this.chart.resize({ width: this.area.clientWidth, height: this.area.clientHeight });
    new ResizeObserver(fit).observe(this.area);
  }

  /**
   * @param {string} title
   * @param {OptionBuilder} buildOption
   * @param {LegendEntry[]} [legend] is drawn only in a saved file, as a view has its own
   */
  draw(title, buildOption, legend = []) {
    this.#title.textContent = this.area.ariaLabel = title;
    this.#buildOption = buildOption;
    this.#legend = legend;
    this.chart.setOption({ animation: false, ...buildOption(themeOf(this.element)) }, true);
  }

  /**
   * Saves the chart dark on white, whatever the theme, with its title and legend.
   * @param {string} format
   */
  #save(format) {
    const title = this.#title.textContent ?? "";
    const [width, height] = [Math.max(this.area.clientWidth, 720), Math.max(this.area.clientHeight, 420)];
    const legend = this.#legend.slice(0, Math.floor((height - 50) / 20));
    const margin = legend.length > 0 ? 230 : 24;
    /** @type {{grid?: object}} */
    const option = this.#buildOption(themes.light);
    const whole = {
      ...option,
      animation: false,
      backgroundColor: themes.light.card,
      title: { text: title, left: 8, top: 6, textStyle: { fontSize: 14, color: themes.light.text } },
      ...(option.grid && { grid: { ...option.grid, top: 48, right: margin } }),
      graphic: legend.flatMap(({ label, colour }, i) => [
        { type: "circle", x: width - margin + 30, y: 54 + 20 * i, shape: { r: 5 }, style: { fill: colour } },
        { type: "text", x: width - margin + 42, y: 48 + 20 * i, style: { text: label, fill: themes.light.text, width: margin - 50, overflow: "truncate" } },
      ]),
    };
    const vector = format === "SVG";
    const copy = echarts.init(vector ? null : box(""), null, { width, height, ssr: vector, renderer: vector ? "svg" : "canvas" });
    copy.setOption(whole, true);
    const href = vector ? `data:image/svg+xml,${encodeURIComponent(copy.renderToSVGString())}` : copy.getDataURL({ pixelRatio: 3 });
    copy.dispose();
    el("a", { href, download: `${title.replace(/[^\p{L}\p{N}]+/gu, "-") || "chart"}.${format.toLowerCase()}` }).click();
  }
}

/**
 * The style that all axes share.
 * @param {Theme} theme
 * @param {((value: number) => string) | ((value: string) => string)} formatter
 * @param {object} [label] more for the labels
 */
export function axisStyle(theme, formatter, label = {}) {
  return {
    nameLocation: "middle",
    nameGap: 26,
    nameTextStyle: { color: theme.faint },
    axisLine: { show: false, onZero: false },
    axisTick: { show: false },
    axisLabel: { color: theme.faint, hideOverlap: true, formatter, ...label },
    splitLine: { lineStyle: { color: theme.line } },
  };
}

/**
 * A tooltip. ECharts parses a string as HTML, so its content must be an element.
 * @template Target
 * @param {Theme} theme
 * @param {"axis" | "item"} trigger
 * @param {(target: Target) => HTMLElement} formatter
 */
export function tooltip(theme, trigger, formatter) {
  return {
    trigger,
    formatter,
    confine: true,
    transitionDuration: 0,
    padding: [6, 10],
    backgroundColor: theme.card,
    borderColor: theme.line,
    textStyle: { color: theme.text, fontSize: 12 },
  };
}

/**
 * The content of a tooltip.
 * @param {string} title
 * @param {[label: string, value: string, colour?: string][]} rows
 */
export function tooltipContent(title, rows) {
  const cells = rows.flatMap(([label, value, colour]) => [el("span", {}, colour && swatch(colour), label), el("b", {}, value)]);
  return box("tip", el("header", {}, title), ...cells);
}

/**
 * Ticks on round minutes or hours, for an axis from zero to some seconds.
 * @param {number} seconds
 * @returns {{interval?: number, max?: number}}
 */
export function timeTicks(seconds) {
  const interval = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400].find((step) => 6 * step >= seconds);
  return seconds > 45 && interval ? { interval, max: Math.ceil(seconds / interval) * interval } : {};
}
