// Is it better? The comparison of the rounds, the words changed in each, and the latest one's curve.

import { box, el, note, setChildren } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import chartView from "../views/chart.js";
import { call } from "./server.js";
/** @import { Chart } from "../core/plot.js" */
/** @import { Desk, Pane } from "./review.js" */

/**
 * @param {string} label
 * @param {string[][] | null} rows the first is the heading
 */
function table(label, rows) {
  const [heading = [], ...body] = rows ?? [];
  return body.length > 0 && el("div", { className: "card sheet", tabIndex: 0, role: "region", ariaLabel: label }, el("table", {},
    el("thead", {}, el("tr", {}, ...heading.map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, ...body.map((row) => el("tr", {}, ...row.map((text) => el("td", {}, text)))))));
}

function chartBox() {
  const element = box("");
  const render = chartView(element);
  return {
    element,
    /** @param {Chart<object> | null} chart */
    draw(chart) {
      element.hidden = !chart;
      chart && render([], chart);
    },
  };
}

/**
 * @param {Desk} desk
 * @returns {Pane}
 */
export function progressView(desk) {
  const summary = el("p", { className: "summary", role: "status" });
  const compare = el("button", { name: "compare", hidden: true, onclick: () => desk.attempt(() => call("compare", null)) });
  const [comparison, efforts] = [box("rounds"), box("efforts")];
  const [effortChart, curve] = [chartBox(), chartBox()];
  let drawn = "";

  async function update() {
    const progress = await call("progress", null).catch(() => {}); // the frame reports a lost server
    if (!progress) {
      return;
    }
    const { counts, round, training, comparing } = desk.state;
    const untrained = "No round has been trained yet. Correct about 20 drafts, and press Train.";
    summary.textContent = comparing ? "Each round is captioning the held-out photos…" : (progress.comparison?.summary ?? (round.number === 0 ? untrained : ""));
    compare.textContent = `Compare the rounds on the ${formatCount(counts.held_out)} held-out photos`;
    compare.hidden = round.number === 0 || training || comparing;
    if (drawn !== JSON.stringify(progress)) {
      drawn = JSON.stringify(progress);
      const caveat = progress.comparison?.caveat;
      setChildren(comparison, table("The rounds on the held-out photos", progress.comparisonTable),
        caveat && note(`${caveat} Each difference is in CIDEr, with its 95% interval.`));
      setChildren(efforts, table("Words changed", progress.effortTable));
      effortChart.draw(progress.efforts);
      curve.draw(progress.curve);
    }
  }

  return {
    element: el("section", { className: "progress", ariaLabel: "Progress" },
      el("h2", {}, "Is it better?"), summary, comparison, box("", compare), box("charts", effortChart.element, curve.element), efforts),
    enter() {
      drawn = "";
      update();
    },
    update,
  };
}
