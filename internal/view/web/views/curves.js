// A chart for each metric, with the runs overlaid.

import { menu, searchBox, seedsToggle, toggle } from "../core/controls.js";
import { curveOption } from "../core/curve.js";
import { box, el, note, setChildren, syncChildren, warning } from "../core/dom.js";
import { gapMarks, meanLine, smoothedLine } from "../core/lines.js";
import { Plot } from "../core/plot.js";
import { getOwn, groupSeeds, hasSeeds, isSystem, keysOf } from "../core/runs.js";
import { colourOf } from "../core/theme.js";
/** @import { Axes, Trace } from "../core/curve.js" */
/** @import { Axis, Series } from "../core/lines.js" */
/** @import { Run, View } from "../core/types.js" */

/** @typedef {{series?: Record<string, Series>, error?: string}} RunCurves */

/** For lines that share a colour, as seeds do. @type {(number[] | "solid")[]} */
const dashes = ["solid", [6, 3], [2, 2], [8, 3, 2, 3], [12, 4]];

/** @type {View<Record<string, RunCurves>>} */
export default function curvesView(root, host) {
  /** @type {Map<string, Plot>} */
  const plots = new Map();
  /** @type {Set<string>} the labels that were clicked off in the legend */
  const hidden = new Set();
  /** @type {[number, number] | undefined} */
  let range;
  /** @param {[number, number]} [to] */
  const zoom = (to) => {
    range = to;
    host.change({});
  };
  const axisMenu = menu("By", (x) => {
    range = undefined;
    host.change({ x });
  });
  const smooth = el("input", { type: "range", name: "Smoothing", min: "0", max: "0.99", step: "0.01", oninput: () => host.change({ smooth: smooth.valueAsNumber }) });
  const smoothValue = el("output", {});
  const log = toggle("Log scale", (log) => host.change({ log }));
  const seeds = seedsToggle(host);
  const search = searchBox("Find a metric", () => host.change({}));
  const reset = el("button", { onclick: () => zoom() }, "Reset zoom");
  const hint = el("span", { className: "note" }, "Drag to zoom");
  const [messages, legend, main, system] = [box(""), box("legend"), box("charts"), box("charts")];
  const systemSection = el("details", {}, el("summary", {}, "System"), system);
  const controls = box("controls", axisMenu.element, el("label", {}, "Smoothing", smooth, smoothValue), log.element, seeds.element, search, reset, hint);
  root.append(controls, messages, legend, main, systemSection);

  /** @type {(metric: string) => Plot} */
  const plotOf = (metric) => {
    let plot = plots.get(metric);
    if (!plot) {
      plot = new Plot(230);
      plots.set(metric, plot);
      plot.area.ondblclick = () => zoom();
      plot.chart.on("brushEnd", (/** @type {{areas: {coordRange: [number, number]}[]}} */ { areas: [area] }) => {
        if (area && !isSystem(metric)) {
          setTimeout(zoom, 0, area.coordRange); // ECharts must finish with the event first
        }
      });
    }
    return plot;
  };

  return (runs, data) => {
    const { options } = host;
    /** @type {(run: Run, metric: string) => Series | undefined} */
    const seriesOf = (run, metric) => getOwn(data[run.id]?.series, metric);
    const charted = runs.filter((run) => keysOf([data[run.id]?.series]).length > 0);
    const metrics = keysOf(charted.map((run) => data[run.id].series)).sort((a, b) => metricRank(a) - metricRank(b));
    // Epochs line up runs of different batch sizes, if all the runs count them.
    const inEpochs = charted.every((run) => metrics.some((metric) => seriesOf(run, metric)?.epoch.some(Boolean)));
    const axis = /** @type {Axis[]} */ (["step", "epoch", "time"]).find((name) => name === options.x) ?? (inEpochs ? "epoch" : "step");
    const groups = groupSeeds(charted, options.each).map(({ label, runs }, i, all) => ({
      runs,
      label: runs.length > 1 ? `${label} (${runs.length} seeds)` : label,
      colour: colourOf(runs[0]),
      dash: dashes[all.slice(0, i).filter((earlier) => colourOf(earlier.runs[0]) === colourOf(runs[0])).length % dashes.length],
    }));

    axisMenu.show([["step", "step"], ["epoch", "epoch"], ["time", "time"]], axis);
    smooth.value = smoothValue.value = options.smooth.toFixed(2);
    log.show(options.log);
    seeds.show(hasSeeds(charted));
    search.hidden = metrics.length <= 8 && !search.value;
    [reset.hidden, hint.hidden] = [!range, Boolean(range)];
    setChildren(messages,
      ...runs.map((run) => data[run.id]?.error !== undefined && warning(`The curves of ${run.label} are missing: ${data[run.id].error}`)),
      charted.length === 0 && note("No points have been logged yet."));
    setChildren(legend, ...groups.map(({ label, colour, dash }) => legendEntry(label, colour, dash, hidden.has(label), () => {
      if (!hidden.delete(label)) {
        hidden.add(label);
      }
      host.change({});
    })));

    const shown = metrics.filter((metric) => metric.toLowerCase().includes(search.value.toLowerCase()));
    syncChildren(main, shown.filter((metric) => !isSystem(metric)).map((metric) => plotOf(metric).element));
    syncChildren(system, shown.filter(isSystem).map((metric) => plotOf(metric).element));
    systemSection.hidden = system.childElementCount === 0;
    systemSection.open ||= !systemSection.hidden && main.childElementCount === 0 && !runs.some((run) => run.status === "running");
    for (const metric of shown) {
      // The machine is sampled by the clock, and not by the step.
      /** @type {Axes} */
      const axes = isSystem(metric) ? { axis: "time", log: false } : { axis, log: options.log, range };
      const traces = groups.filter(({ label }) => !hidden.has(label)).flatMap(({ runs, ...style }) => {
        const all = runs.flatMap((run) => seriesOf(run, metric) ?? []);
        return all.length > 0 ? [{ ...style, ...traceOf(all, axes, options.smooth) }] : [];
      });
      const plot = plotOf(metric);
      plot.draw(metric, (theme) => curveOption(traces, axes, theme), traces);
      plot.area.dataset.points = String(traces.reduce((sum, { line }) => sum + line.length, 0));
      plot.chart.dispatchAction({ type: "takeGlobalCursor", key: "brush", brushOption: { brushType: !isSystem(metric) && "lineX" } });
    }
  };
}

/**
 * @param {Series[]} all one for each seed
 * @param {Axes} axes
 * @param {number} smooth
 * @returns {Pick<Trace, "line" | "raw" | "marks">}
 */
function traceOf(all, { axis, log }, smooth) {
  const lines = all.map((series) => smoothedLine(series, axis, smooth));
  return {
    line: all.length > 1 ? meanLine(lines) : lines[0],
    raw: all.length === 1 && smooth > 0 ? smoothedLine(all[0], axis, 0) : [],
    marks: all.flatMap((series) => gapMarks(series, axis, log)),
  };
}

/**
 * Losses come first, and then results, before the other training metrics.
 * @param {string} metric
 */
function metricRank(metric) {
  return metric.endsWith("loss") ? 0 : metric.startsWith("train") ? 2 : 1;
}

/**
 * @param {string} label
 * @param {string} colour
 * @param {number[] | "solid"} dash
 * @param {boolean} off
 * @param {() => void} onclick
 */
function legendEntry(label, colour, dash, off, onclick) {
  let end = 0;
  const stops = (dash === "solid" ? [20] : dash).map((length, i) => {
    end += length;
    return `${i % 2 ? "transparent" : colour} ${end - length}px ${end}px`;
  });
  const stroke = el("i", { style: `background: repeating-linear-gradient(90deg, ${stops.join()})` });
  return el("button", { ariaPressed: String(!off), title: "Show or hide", onclick }, stroke, label);
}
