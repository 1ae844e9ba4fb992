// The captions, as a table to download or as text files beside the photos.

import { menu } from "../core/controls.js";
import { box, el, note } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { address, call } from "./server.js";
/** @import { Desk, Pane } from "./review.js" */

/**
 * @param {Desk} desk
 * @returns {Pane}
 */
export function deliverView(desk) {
  let all = false;
  const which = menu("Captions", (value) => {
    all = value === "all";
    update();
  });
  const links = Object.entries({ csv: "CSV", jsonl: "JSON Lines" }).map(([format, label]) => ({ format, link: el("a", { download: "" }, `Download ${label}`) }));
  const sidecars = el("button", { name: "sidecars", onclick: () => desk.attempt(write) }, "Write a text file beside each photo");
  const remark = note("");

  async function write() {
    const { sidecars, kept } = await call("sidecars", all);
    desk.say(`Wrote ${formatCount(sidecars)} text files${kept > 0 ? `, and kept ${formatCount(kept)} that a person wrote` : ""}.`);
  }

  function update() {
    const { counts } = desk.state;
    which.show([["approved", `the ${formatCount(counts.approved)} approved`], ["all", `all ${formatCount(counts.photos)}, with their status`]], all ? "all" : "approved");
    for (const { format, link } of links) {
      link.href = address("/table", { format, all: String(all) });
    }
    remark.textContent = !all ? "" : `${formatCount(counts.drafts)} are drafts that nobody has read${counts.waiting > 0 ? `, and ${formatCount(counts.waiting)} have no caption yet` : ""}.`;
  }

  return {
    element: el("section", { className: "deliver", ariaLabel: "Deliver" },
      el("h2", {}, "Deliver"), box("controls", which.element), remark, box("commands", ...links.map(({ link }) => link), sidecars),
      note("A table names each photo by its path in the folder. No photo is changed, and no text file that you wrote or edited is replaced.")),
    enter: update,
    update,
  };
}
