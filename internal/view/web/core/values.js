// A chart's values as a table, for a keyboard and a screen reader.

import { pager } from "./controls.js";
import { box, el, setChildren } from "./dom.js";

/** @typedef {() => string[][]} Values a row of headings, and then the rows */

/** The table, and the button that shows it. It is built only while it is shown. */
export function valueTable() {
  /** @type {{title: string, values: Values}} */
  let held = { title: "", values: () => [[]] };
  const element = box("values");
  const draw = () => {
    const [headings, ...rows] = element.hidden ? [[]] : held.values();
    const body = rows.slice(0, pages.limit).map(([first, ...cells]) => el("tr", {}, el("th", { scope: "row" }, first), ...cells.map((cell) => el("td", {}, cell))));
    const table = el("table", { ariaLabel: `The values of ${held.title}` },
      el("thead", {}, el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading)))), el("tbody", {}, ...body));
    setChildren(element, !element.hidden && table, pages.button(rows.length));
  };
  const pages = pager(200, draw);
  const onclick = () => {
    element.hidden = !element.hidden;
    button.ariaExpanded = String(!element.hidden);
    draw();
  };
  const button = el("button", { name: "table", title: "Show the values as a table", ariaExpanded: "false", onclick }, "Table");
  Object.assign(element, { hidden: true, tabIndex: 0 });
  return {
    button,
    element,
    /** @type {(title: string, values: Values) => void} */
    hold(title, values) {
      held = { title, values };
      draw();
    },
  };
}

/**
 * The values of any ECharts option.
 * @param {{series?: Series[], xAxis?: {data?: unknown[]}[], yAxis?: {data?: unknown[]}[]}} option
 * @returns {string[][]}
 * @typedef {{name?: string, data?: ({name?: string, value?: unknown} | number | unknown[] | null)[]}} Series
 */
export function valuesOfOption({ series = [], xAxis = [], yAxis = [] }) {
  const categories = [xAxis, yAxis].flat().find(({ data }) => data)?.data ?? [];
  const rows = [series].flat().flatMap(({ name = "", data }) => (data ?? []).map((item, i) => {
    const point = item !== null && typeof item === "object" && !Array.isArray(item) ? item : { name: "", value: item };
    return [name, String(point.name || (categories[i] ?? i + 1)), [point.value ?? ""].flat().join(", ")];
  }));
  return [["series", "item", "value"], ...rows];
}
