// Saving a chart as a file that can stand alone: dark on white, with its title and its whole legend.

import echarts from "../echarts/echarts.min.js";
import { box, el } from "./dom.js";
import { chartTheme, themes } from "./theme.js";

/** @typedef {{label: string, colour: string, dash?: string}} LegendEntry a line if it has a dash, and else a dot */
/** @typedef {{top?: string, bottom?: string}} Frame */

const [titleHeight, lineHeight, margin, keyWidth] = [32, 20, 16, 30];
const font = "12px sans-serif";

/**
 * @param {{title: string, option: {grid?: Frame[], parallel?: Frame, title?: {text?: string}}, legend: LegendEntry[]}} drawn
 * @param {HTMLElement} area
 * @param {string} format SVG or PNG
 */
export function saveChart({ title, option, legend }, area, format) {
  const key = layOut(legend, Math.max(area.clientWidth, 720));
  const [width, chartHeight] = [key.width, Math.max(area.clientHeight, 400)];
  /** @type {(frame: Frame) => object} */
  const inset = (frame) => ({ ...frame, top: Number(frame.top) + titleHeight, bottom: Number(frame.bottom) + key.height });
  const furniture = title && {
    title: { text: title, left: 8, top: 6 },
    grid: option.grid?.map(inset),
    parallel: option.parallel && inset(option.parallel),
    graphic: key.entries.flatMap(({ label, colour, dash, x, y }) => [
      dash
        ? { type: "line", x, y: chartHeight + y, shape: { x2: keyWidth - 6 }, style: { stroke: colour, lineWidth: 2, lineDash: dash } }
        : { type: "circle", x: x + keyWidth - 12, y: chartHeight + y, shape: { r: 5 }, style: { fill: colour } },
      { type: "text", x: x + keyWidth, y: chartHeight + y, style: { text: label, font, fill: themes.light.text, verticalAlign: "middle" } },
    ]),
  };
  const vector = format === "SVG";
  const size = { width, height: chartHeight + key.height };
  const copy = echarts.init(vector ? null : box(""), chartTheme(themes.light), { ...size, ssr: vector, renderer: vector ? "svg" : "canvas" });
  copy.setOption({ ...option, ...furniture, animation: false, backgroundColor: themes.light.card }, true);
  const href = vector ? `data:image/svg+xml,${encodeURIComponent(copy.renderToSVGString())}` : copy.getDataURL({ pixelRatio: 3 });
  copy.dispose();
  const name = (title || option.title?.text || "").replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  el("a", { href, download: `${name || "chart"}.${format.toLowerCase()}` }).click();
}

/**
 * Sets a legend in columns as wide as its longest label.
 * @param {LegendEntry[]} legend
 * @param {number} least the width, unless a label needs more
 */
function layOut(legend, least) {
  const column = keyWidth + margin + Math.max(0, ...legend.map(({ label }) => echarts.format.getTextRect(label, font).width));
  const columns = Math.max(Math.floor((least - margin) / column), 1);
  return {
    width: Math.max(least, Math.ceil(column + margin)),
    height: legend.length && (Math.ceil(legend.length / columns) + 0.5) * lineHeight,
    entries: legend.map((entry, i) => ({ ...entry, x: margin + (i % columns) * column, y: (Math.floor(i / columns) + 0.5) * lineHeight })),
  };
}
