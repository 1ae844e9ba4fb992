// Light and dark, and the colours of runs.

import { palette } from "./assets.js";
import { formatValue } from "./format.js";
/** @import { Host, Run } from "./types.js" */

/** @typedef {{text: string, faint: string, line: string, card: string}} Theme */

/** @type {{light: Theme, dark: Theme}} */
export const themes = {
  light: { text: "#1d2330", faint: "#626b7a", line: "#e3e6eb", card: "#ffffff" },
  dark: { text: "#e4e7ec", faint: "#98a1af", line: "#333842", card: "#1d2026" },
};

/** The themes as CSS variables. */
export const themeStyle = `.root { ${Object.entries(themes.light).map(([name, light]) => `--${name}: light-dark(${light}, ${Reflect.get(themes.dark, name)});`).join(" ")} }`;

/**
 * A theme as ECharts takes it.
 * @param {Theme} theme
 */
export function chartTheme({ text, faint, line, card }) {
  const axis = {
    nameTextStyle: { color: faint, lineHeight: 15 },
    axisLine: { onZero: false, lineStyle: { color: `${faint}88` } },
    axisTick: { show: false },
    axisLabel: { color: faint, hideOverlap: true },
    splitLine: { lineStyle: { color: line } },
  };
  const numbers = { ...axis, axisLabel: { ...axis.axisLabel, formatter: formatValue } };
  const words = { textStyle: { color: text } };
  return {
    color: palette,
    animation: false,
    darkMode: card === themes.dark.card,
    categoryAxis: axis,
    timeAxis: axis,
    valueAxis: numbers,
    logAxis: numbers,
    title: { textStyle: { color: text, fontSize: 14 }, subtextStyle: { color: faint } },
    legend: words,
    visualMap: words,
    dataZoom: words,
    tooltip: { confine: true, transitionDuration: 0, padding: [6, 10], backgroundColor: card, borderColor: line, textStyle: { color: text, fontSize: 12 } },
  };
}

/**
 * The theme of the view that holds an element.
 * @param {Element} element
 * @returns {Theme}
 */
export function themeOf(element) {
  return element.closest(".dark") ? themes.dark : themes.light;
}

/**
 * Light text means a dark page, whichever notebook program drew it.
 * @param {Element} element
 */
export function isOnDarkPage(element) {
  const [red = 0, green = 0, blue = 0] = (getComputedStyle(element).color.match(/[\d.]+/g) ?? []).map(Number);
  return red + green + blue > 3 * 128;
}

/** @type {Map<string, string>} by group, for every view in the document */
const colours = new Map();

/**
 * Gives a colour to each run that lacks one: the least used among these runs,
 * and then in the document. Seeds share a colour, and a run never loses its own.
 * @param {Run[]} runs
 * @param {number[]} [wanted] each one's place in the palette, as an address gives it
 */
export function assignColours(runs, wanted = []) {
  for (const [i, index] of wanted.entries()) {
    if (palette[index]) {
      colours.set(runs[i].group, palette[index]);
    }
  }
  const groups = [...new Set(runs.map((run) => run.group))];
  const uses = new Map(palette.map((colour) => [colour, 0]));
  /** @type {(colour: string, weight: number) => void} */
  const use = (colour, weight) => uses.set(colour, (uses.get(colour) ?? 0) + weight);
  const weightHere = colours.size + 1;
  for (const [group, colour] of colours) {
    use(colour, groups.includes(group) ? weightHere : 1);
  }
  for (const group of groups.filter((group) => !colours.has(group))) {
    const [[colour]] = [...uses].sort((a, b) => a[1] - b[1]);
    colours.set(group, colour);
    use(colour, weightHere);
  }
}

/**
 * A run's colour, or grey while a page does not have it selected.
 * @param {Run} run
 * @param {Host} [host]
 */
export function colourOf(run, host) {
  return (host?.selection?.has(run) !== false && colours.get(run.group)) || "#9aa1ac80";
}

/** @param {Run} run */
export function colourIndex(run) {
  return palette.indexOf(colourOf(run));
}
