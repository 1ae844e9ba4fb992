// A table of text, whose first row is its header.

import { box, el, setChildren } from "../core/dom.js";
/** @import { View } from "../core/types.js" */

/** @type {View<string[][]>} */
export default function tableView(root) {
  return (_, [header = [], ...rows]) => {
    const numeric = header.map((_, i) => rows.every((row) => /^([-+]?[\d.,]+(e[-+]?\d+)?%?)?$/.test(row[i] ?? "")));
    /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
    const row = (tag, cells) => el("tr", {}, ...cells.map((cell, i) => el(tag, { className: numeric[i] ? "number" : "prose" }, cell)));
    const head = header.some(Boolean) && el("thead", {}, row("th", header));
    setChildren(root, box("card sheet snug", el("table", {}, head, el("tbody", {}, ...rows.map((cells) => row("td", cells))))));
  };
}
