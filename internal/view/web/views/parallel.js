// Parallel coordinates: a line for each run, through its settings to its score.

import { palette } from "../core/assets.js";
import { box, el, note, setChildren, swatch } from "../core/dom.js";
import { formatValue } from "../core/format.js";
import { Plot, tooltip, tooltipContent } from "../core/plot.js";
import { differingSettings, groupSeeds, scoresOf, settingOf, settingValues } from "../core/runs.js";
import { scoreChart } from "../core/scores.js";
import { colourOf, themeOf } from "../core/theme.js";
/** @import { LegendEntry } from "../core/plot.js" */
/** @import { Host, Run, View } from "../core/types.js" */

const maxAxes = 8;
const maxCategories = 12;

/** @type {View<null>} */
export default function parallelView(root, host) {
  const [legend, plot, footer] = [box("legend"), new Plot(420), box("")];
  const chooseScore = scoreChart(root, host, legend, plot.element, footer);
  let drawn = "";

  return (all) => {
    const { data, score, runs } = chooseScore(all);
    const differing = differingSettings(runs);
    const axes = mostVariedSettings(runs, differing).map((key) => settingAxis(key, runs));
    plot.element.hidden = axes.length === 0;
    setChildren(legend, ...legendEntries(runs, host).map(({ label, colour }) => el("span", {}, swatch(colour), label)));
    setChildren(footer, note(axes.length === 0 ? "This needs scored runs whose settings differ." : `Drag along an axis to pick out runs.${
      differing.length > axes.length ? ` Of the ${differing.length} settings that differ, these ${axes.length} tell the runs apart best.` : ""}`));

    const lines = runs.map((run) => ({
      value: [...axes.map(({ coordinate }) => coordinate(run)), scoresOf(run, data)[score]],
      lineStyle: { color: colourOf(run, host) },
    }));
    // Drawing again would drop the ranges that were dragged out.
    const state = JSON.stringify([lines, axes, data, score, themeOf(root)]);
    if (axes.length === 0 || state === drawn) {
      return;
    }
    drawn = state;
    plot.draw(`Settings and ${score} (${data})`, (theme) => ({
      parallel: { left: 60, right: 90, top: 64, bottom: 20 },
      parallelAxis: [...axes.map(({ axis }) => axis), { name: score, type: "value", scale: true }].map((axis, dim) => ({
        ...axis,
        dim,
        nameGap: 14,
        nameTextStyle: { color: theme.text, lineHeight: 14 },
        axisLine: { lineStyle: { color: theme.faint } },
        axisTick: { show: false },
        axisLabel: { color: theme.text, textBorderColor: theme.card, textBorderWidth: 3, formatter: axis.type === "category" ? shorten : formatValue },
      })),
      series: { type: "parallel", data: lines, smooth: 0.15, inactiveOpacity: 0.06, lineStyle: { width: 2, opacity: 0.8 }, emphasis: { lineStyle: { width: 4 } } },
      tooltip: tooltip(theme, "item", (/** @type {{dataIndex: number}} */ { dataIndex }) => {
        const run = runs[dataIndex];
        /** @type {[string, string][]} */
        const settings = axes.map(({ key }) => [key, settingOf(run, key)]);
        return tooltipContent(run.label, [[score, formatValue(scoresOf(run, data)[score])], ...settings]);
      }),
    }));
  };
}

/**
 * The most varied settings. Of those that divide the runs alike, as a model's
 * name and its options do, only the first is kept if there are too many.
 * @param {Run[]} runs
 * @param {string[]} keys
 */
function mostVariedSettings(runs, keys) {
  if (keys.length <= maxAxes) {
    return keys;
  }
  const settings = keys.map((key) => {
    const indices = new Map([...new Set(runs.map((run) => settingOf(run, key)))].map((value, i) => [value, i]));
    return { key, cardinality: indices.size - (indices.has("") ? 0.5 : 0), partition: runs.map((run) => indices.get(settingOf(run, key))).join() };
  });
  const partitions = Map.groupBy(settings.sort((a, b) => b.cardinality - a.cardinality), ({ partition }) => partition);
  return Array.from(partitions.values(), ([{ key }]) => key).slice(0, maxAxes).sort();
}

/**
 * An axis with a tick for each value of a setting, or a scale if it has many numbers.
 * @param {string} key
 * @param {Run[]} runs
 * @returns {{key: string, axis: {name: string, type: string, data?: string[], scale?: boolean}, coordinate: (run: Run) => number}}
 */
function settingAxis(key, runs) {
  const name = key.replace(".", ".\n");
  const values = settingValues(runs, key);
  if (values.length <= maxCategories || !values.every((value) => value !== "" && Number.isFinite(Number(value)))) {
    return { key, axis: { name, type: "category", data: values }, coordinate: (run) => values.indexOf(settingOf(run, key)) };
  }
  const wide = Number(values[0]) > 0 && Number(values.at(-1)) >= 30 * Number(values[0]);
  return { key, axis: { name, type: wide ? "log" : "value", scale: true }, coordinate: (run) => Number(settingOf(run, key)) };
}

/**
 * Keeps the end of a long value, which is what tells paths and models apart.
 * @param {string} value
 */
function shorten(value) {
  return value.length > 18 ? `…${value.slice(-17)}` : value || "unset";
}

/**
 * What each colour stands for, unless there are more groups than colours.
 * @param {Run[]} runs
 * @param {Host} host
 * @returns {LegendEntry[]}
 */
function legendEntries(runs, host) {
  const groups = groupSeeds(runs.filter((run) => host.selection?.has(run) ?? true), false);
  return groups.length > 2 * palette.length ? [] : groups.map(({ label, runs }) => ({ label, colour: colourOf(runs[0]) }));
}
