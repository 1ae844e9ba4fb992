// The list from which a page's runs are selected.

const listedAtOnce = 200;

/**
 * @param {RunSelection} selection
 * @param {(filter: string) => void} filtered
 * @returns {{element: HTMLElement, show: (all: Run[], matching: Run[], filter: string) => void}}
 */
function runPicker(selection, filtered) {
  let limit = listedAtOnce;
  const search = Object.assign(searchBox("Filter runs", () => filtered(search.value)), { title: filterHelp });
  const count = el("span", { className: "note" });
  const [everything, nothing] = [el("button", { title: "Select just the runs that are listed" }, "All"), el("button", {}, "None")];
  const list = box("list");
  return {
    element: el("aside", {}, search, box("bulk", count, everything, nothing), list),
    show(all, matching, filter) {
      search.value = filter;
      count.textContent = `${formatCount(all.filter(selection.has).length)} of ${formatCount(all.length)} selected`;
      /** @type {(runs: Run[]) => void} */
      const only = (runs) => {
        selection.set(all, false);
        selection.set(runs, true);
      };
      everything.onclick = () => only(matching);
      nothing.onclick = () => only([]);
      const rows = matching.slice(-limit).reverse().map((run) => box("choice",
        el("label", { title: `${run.label} (${run.id})` }, runCheckbox([run], selection), el("span", {}, run.label)),
        run.status !== "finished" && statusBadge(run.status),
        el("button", { title: "Select just this run", onclick: () => only([run]) }, "only")));
      const focused = /** @type {HTMLInputElement | null} */ (list.querySelector("input:focus"))?.value;
      fill(list, ...rows, moreButton(matching.length - limit, () => {
        limit += listedAtOnce;
        filtered(filter);
      }));
      [...list.querySelectorAll("input")].find((input) => input.value === focused)?.focus({ preventScroll: true });
    },
  };
}
