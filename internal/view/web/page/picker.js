// The list from which a page's runs are selected.

import { pager, runCheckbox, searchBox } from "../core/controls.js";
import { box, el, setChildren, statusBadge, warning } from "../core/dom.js";
import { formatCount } from "../core/format.js";
/** @import { Run, RunSelection } from "../core/types.js" */

/**
 * @typedef {object} Listing
 * @property {Run[]} all
 * @property {Run[]} matching
 * @property {string} filter
 * @property {string} [fault] of the filter
 * @property {boolean} locked while the open tab takes no selection
 */

/**
 * @param {RunSelection} selection
 * @param {boolean} live whether a server evaluates conditions
 * @param {(filter: string) => void} onFilter
 * @returns {{element: HTMLElement, show: (listing: Listing) => void}}
 */
export function runPicker(selection, live, onFilter) {
  const search = searchBox(live ? "Words, or a --where condition" : "Find runs by name or tag", () => onFilter(search.value));
  const pages = pager(200, () => onFilter(search.value));
  const count = el("span", { className: "note" });
  const [selectAll, selectNone] = [el("button", { title: "Select just the runs that are listed" }, "All"), el("button", { onclick: () => selection.only([]) }, "None")];
  const [messages, list] = [box(""), box("list")];
  const element = el("aside", {}, search, messages, box("bulk", count, selectAll, selectNone), list);
  return {
    element,
    show({ all, matching, filter, fault, locked }) {
      search.value = filter;
      element.inert = locked;
      count.textContent = `${formatCount(all.filter(selection.has).length)} of ${formatCount(all.length)} selected`;
      selectAll.onclick = () => selection.only(matching);
      const rows = matching.slice(-pages.limit).reverse().map((run) => box("choice",
        el("label", { title: `${run.name} (${run.id})\n${run.note ?? ""}`.trim() }, runCheckbox([run], selection), el("span", {}, run.label)),
        run.status !== "finished" && statusBadge(run.status),
        el("button", { name: "only", value: run.id, title: "Select just this run", onclick: () => selection.only([run]) }, "only")));
      setChildren(messages, fault && warning(fault));
      setChildren(list, ...rows, pages.button(matching.length));
    },
  };
}
