// A chart for each metric, with the runs overlaid.

import { palette } from "../core/assets.js";
import { groupMenu, menu, searchBox, seedsToggle, toggle } from "../core/controls.js";
import { curveInSight, open } from "../core/curve.js";
import { dataSource } from "../core/data.js";
import { box, el, note, setChildren, syncChildren, warning } from "../core/dom.js";
import { Plot } from "../core/plot.js";
import { hasSeeds, keysOf } from "../core/runs.js";
import { colourOf } from "../core/theme.js";
/** @import { ColouredTrace, CurveOption, Range, Row, Trace } from "../core/curve.js" */
/** @import { Chart } from "../core/plot.js" */
/** @import { Host, Run, View } from "../core/types.js" */

/** @typedef {{x: string, log: boolean, smooth: number, charts: Chart<CurveOption>[]}} Drawing */
/** @typedef {{traces: Trace[], drawings: Drawing[], datasets: Row[][], warnings?: string[], note?: string}} Curves */

/** What a server is asked for. A file offers those that it holds. */
const smoothings = [0, 0.6, 0.8, 0.9, 0.95, 0.99, 0.999];

/** @type {View<string>} */
export default function curvesView(root, host) {
  /** @type {ReturnType<typeof dataSource<Curves>>} */
  const load = dataSource(host, "curves");
  /** @type {Map<string, Plot>} */
  const plots = new Map();
  const axisMenu = menu("By", (x) => host.change({ x, zoom: "" }));
  const smoothMenu = menu("Smoothing", (smooth) => host.change({ smooth: Number(smooth) }));
  const log = toggle("Log scale", (log) => host.change({ log }));
  const seeds = seedsToggle(host);
  const groups = groupMenu(host);
  const footer = box("");
  const search = searchBox("Find a metric", () => host.change({ metric: search.value }));
  search.hidden = true;
  const zoom = zoomControl(host);
  const [messages, legend, main, system] = [box(""), box("legend"), box("charts"), box("charts")];
  const systemSection = el("details", {}, el("summary", {}, "System"), system);
  root.append(box("controls", axisMenu.element, smoothMenu.element, log.element, Boolean(host.fetchJSON) && groups.element, seeds.element, zoom.element, search), messages, legend, main, footer, systemSection);

  /** @type {(metric: string) => Plot} */
  const plotOf = (metric) => {
    const plot = plots.get(metric) ?? new Plot((chart) =>
      chart.on("brushEnd", (/** @type {{areas: {coordRange: Range}[]}} */ { areas: [area] }) => {
        if (area) { // ECharts must finish with the event first
          setTimeout(host.change, 0, { zoom: area.coordRange.map((end) => Number(end.toPrecision(6))).join() });
        }
      }));
    plot.area.ondblclick = () => host.change({ zoom: "" });
    plots.set(metric, plot);
    return plot;
  };

  return async (runs, held) => {
    const { options } = host;
    const range = zoom.show();
    const [from, to] = (range ?? [0, 0]).map(String);
    const group = host.fetchJSON ? groups.choose(runs) : options.group;
    const curves = await load(runs, held, { x: options.x, log: String(options.log), smooth: String(options.smooth), each: String(options.each), group, from, to });
    if (!curves) {
      return;
    }
    const { drawings } = curves;
    const asked = drawings.filter(({ x, log }) => x === (options.x || drawings[0].x) && log === options.log);
    const drawing = asked.find(({ smooth }) => smooth === options.smooth) ?? asked[0] ?? drawings[0];
    const offered = new Set([...drawings.map(({ smooth }) => smooth), ...(host.fetchJSON ? smoothings : [])]);
    const metrics = host.fetchJSON ? keysOf(runs.map((run) => run.metrics)).filter((name) => !name.startsWith("system/")) : [drawings[0].x];
    axisMenu.show(Array.from(new Set(["step", "epoch", "time", ...metrics]), (axis) => [axis, axis]), drawing.x);
    smoothMenu.show([...offered].sort((a, b) => a - b).map((smooth) => [String(smooth), String(smooth || "none")]), String(drawing.smooth));
    log.show(drawing.log);
    seeds.show(hasSeeds(runs) && !group);
    setChildren(footer, curves.note && note(curves.note));
    search.value = host.options.metric;
    search.hidden &&= drawing.charts.length <= 8 && !search.value;
    const charts = drawing.charts.filter(({ title }) => title.toLowerCase().includes(search.value.toLowerCase()));
    setChildren(messages,
      ...(curves.warnings ?? []).map(warning),
      charts.length === 0 && note(drawing.charts.length === 0 ? "No points have been logged yet." : "No metric has that in its name."));

    const charted = new Set(drawing.charts.flatMap(({ option }) => option.series ?? []).map(({ id }) => Number.parseInt(id, 10)));
    const traces = new Map([...(group ? groupsOf(curves.traces) : tracesOf(curves.traces, runs, options.each))].filter(([i]) => charted.has(i)));
    const hidden = new Set(options.hide.split(",").filter(Boolean));
    setChildren(legend, ...Array.from(traces.values(), (trace) =>
      legendEntry(trace, hidden.has(trace.runs[0]), () => host.change({ hide: [...hidden.symmetricDifference(new Set([trace.runs[0]]))].join() }))));
    const inSight = new Map([...traces].filter(([, trace]) => !hidden.has(trace.runs[0])));

    /** @type {(chart: {title: string}) => boolean} */
    const isSystem = ({ title }) => title.startsWith("system/");
    syncChildren(main, charts.filter((chart) => !isSystem(chart)).map(({ title }) => plotOf(title).element));
    syncChildren(system, charts.filter(isSystem).map(({ title }) => plotOf(title).element));
    systemSection.hidden = system.childElementCount === 0;
    systemSection.open ||= !systemSection.hidden && main.childElementCount === 0 && !runs.some((run) => run.status === "running");
    for (const chart of charts) {
      const plot = plotOf(chart.title);
      const { option, lines, values } = curveInSight(chart.option, curves.datasets, inSight, isSystem(chart) ? undefined : range);
      plot.draw({ ...chart, option }, lines.map(({ trace }) => trace), values);
      plot.area.dataset.points = String(lines.reduce((sum, { data }) => sum + data.length, 0));
      plot.chart?.dispatchAction({ type: "takeGlobalCursor", key: "brush", brushOption: { brushType: !isSystem(chart) && "lineX" } });
    }
  };
}

/**
 * The traces that show these runs, by index. A file has the mean of all of a run's seeds and of no fewer,
 * so the seeds are drawn apart unless all are there.
 * @param {Trace[]} all
 * @param {Run[]} runs
 * @param {boolean} each
 * @returns {Map<number, ColouredTrace>}
 */
function tracesOf(all, runs, each) {
  const byID = new Map(runs.map((run) => [run.id, run]));
  const means = all.filter((trace) => !each && trace.runs.length > 1 && trace.runs.every((id) => byID.has(id)));
  const averaged = new Set(means.flatMap((trace) => trace.runs));
  return new Map(all.flatMap((trace, i) => {
    const run = byID.get(trace.runs[0]);
    return run && (trace.runs.length > 1 ? means.includes(trace) : !averaged.has(run.id)) ? [[i, { ...trace, colour: colourOf(run) }]] : [];
  }));
}

/**
 * A group has no one run whose colour it could take.
 * @param {Trace[]} all
 * @returns {Map<number, ColouredTrace>}
 */
function groupsOf(all) {
  return new Map(all.map((trace, i) => [i, { ...trace, colour: palette[i % palette.length] }]));
}

/**
 * The ends of the zoom, which can be typed as well as dragged.
 * @param {Host} host
 * @returns {{element: HTMLElement, show: () => Range | undefined}}
 */
function zoomControl(host) {
  const onchange = () => host.change({ zoom: inputs.some(({ value }) => value) ? inputs.map(({ value }) => value).join() : "" });
  const inputs = ["from", "to"].map((name) => el("input", { type: "number", step: "any", name, placeholder: name, ariaLabel: `Zoom ${name}`, onchange }));
  const reset = el("button", { onclick: () => host.change({ zoom: "" }) }, "Reset");
  let shown = "";
  return {
    element: el("span", { className: "zoom", title: "Or drag across a chart" }, "Zoom", ...inputs, reset),
    show() {
      const [from = "", to = ""] = host.options.zoom.split(",");
      if (shown !== host.options.zoom) { // a live update leaves what is being typed
        [shown, inputs[0].value, inputs[1].value] = [host.options.zoom, from, to];
      }
      const [low, high] = [Number(from || -open), Number(to || open)].sort((a, b) => a - b);
      return (from || to) && low < high && Number.isFinite(high - low) ? [low, high] : undefined;
    },
  };
}

/**
 * @param {ColouredTrace} trace
 * @param {boolean} off
 * @param {() => void} onclick
 */
function legendEntry({ label, colour, dash }, off, onclick) {
  return el("button", { ariaPressed: String(!off), title: "Show or hide", onclick }, el("i", { style: `border-top: 3px ${dash} ${colour}` }), label);
}
