// The list from which a page's runs are selected.

import { pager, runCheckbox, searchBox } from "../core/controls.js";
import { box, el, setChildren, statusBadge } from "../core/dom.js";
import { filterHelp } from "../core/filter.js";
import { formatCount } from "../core/format.js";
/** @import { Run, RunSelection } from "../core/types.js" */

/**
 * @param {RunSelection} selection
 * @param {(filter: string) => void} onFilter
 * @returns {{element: HTMLElement, show: (all: Run[], matching: Run[], filter: string) => void}}
 */
export function runPicker(selection, onFilter) {
  const search = Object.assign(searchBox("Filter runs", () => onFilter(search.value)), { title: filterHelp });
  const pages = pager(200, () => onFilter(search.value));
  const count = el("span", { className: "note" });
  const [selectAll, selectNone] = [el("button", { title: "Select just the runs that are listed" }, "All"), el("button", {}, "None")];
  const list = box("list");
  return {
    element: el("aside", {}, search, box("bulk", count, selectAll, selectNone), list),
    show(all, matching, filter) {
      search.value = filter;
      count.textContent = `${formatCount(all.filter(selection.has).length)} of ${formatCount(all.length)} selected`;
      /** @type {(runs: Run[]) => void} */
      const selectOnly = (runs) => {
        selection.set(all, false);
        selection.set(runs, true);
      };
      selectAll.onclick = () => selectOnly(matching);
      selectNone.onclick = () => selectOnly([]);
      const rows = matching.slice(-pages.limit).reverse().map((run) => box("choice",
        el("label", { title: `${run.label} (${run.id})` }, runCheckbox([run], selection), el("span", {}, run.label)),
        run.status !== "finished" && statusBadge(run.status),
        el("button", { title: "Select just this run", onclick: () => selectOnly([run]) }, "only")));
      const focused = /** @type {HTMLInputElement | null} */ (list.querySelector("input:focus"))?.value;
      setChildren(list, ...rows, pages.button(matching.length));
      [...list.querySelectorAll("input")].find((input) => input.value === focused)?.focus({ preventScroll: true });
    },
  };
}
