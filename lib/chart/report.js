// @ts-check
"use strict";

/**
 * @typedef {object} Chart
 * @property {(option: object) => void} setOption
 * @property {(action: {type: string, name: string}) => void} dispatchAction
 * @property {() => void} resize
 */

/** @type {{init: (element: Element, theme?: string) => Chart}} */
const library = Reflect.get(window, "echarts");

/**
 * @param {number | null} value
 * @returns {string}
 */
function formatValue(value) {
  return typeof value === "number" ? String(Number(value.toPrecision(4))) : "not finite";
}

/**
 * Draws the option that follows an element.
 * @param {Element} element
 * @returns {Chart}
 */
function draw(element) {
  const chart = library.init(element, matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : undefined);
  chart.setOption(JSON.parse(element.nextElementSibling?.textContent ?? "{}"));
  chart.setOption({ backgroundColor: "transparent", tooltip: { confine: true, valueFormatter: formatValue } });
  new ResizeObserver(() => chart.resize()).observe(element);
  return chart;
}

/** @type {Chart[]} */
const charts = Array.from(document.querySelectorAll(".chart"), draw);

// Each run's checkbox shows or hides it in every chart.
for (const box of document.querySelectorAll("input")) {
  box.addEventListener("change", () => {
    for (const chart of charts) {
      chart.dispatchAction({ type: box.checked ? "legendSelect" : "legendUnSelect", name: box.value });
    }
  });
}
