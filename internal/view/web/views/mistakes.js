// What runs invent and miss, and where they do worst. Each number opens its images.

import { leftOutNote, scoreWarnings } from "../core/comparable.js";
import { imageSetMenu, pager } from "../core/controls.js";
import { dataSource } from "../core/data.js";
import { box, el, note, setChildren, swatch, warning } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { colourOf } from "../core/theme.js";
import { photoCard } from "./gallery.js";
/** @import { View } from "../core/types.js" */
/** @import { Gallery } from "./gallery.js" */

/** @typedef {{value: string, detail: string, images: string[]}} Cell */
/** @typedef {{title: string, rows: {name: string, cells: Cell[]}[]}} Section */
/** @typedef {{sets: (Gallery & {basis: string, sections: Section[]})[], warnings?: string[]}} Mistakes */

/** @type {View<Mistakes>} */
export default function mistakesView(root, host) {
  /** @type {ReturnType<typeof dataSource<Mistakes>>} */
  const load = dataSource(host, "mistakes");
  const [setMenu, pages, body] = [imageSetMenu(host), pager(24, () => host.change({})), box("")];
  const dialog = el("dialog", { className: "card", onclick: ({ target }) => target === dialog && dialog.close() });
  dialog.onclose = () => host.options.mistake && host.change({ mistake: "" });
  root.append(box("controls", setMenu.element), body, dialog);

  return async (all, held) => {
    const { sets, warnings = [] } = (await load(all, held)) ?? {};
    if (!sets) {
      return;
    }
    const set = setMenu.choose(sets, all);
    if (!set) {
      dialog.close();
      setChildren(body, ...warnings.map(warning), note("None of these runs has stored captions."));
      return;
    }
    const runs = all.filter((run) => set.runs.includes(run.id));
    /** @type {{title: string, images: string[]} | undefined} */
    let opened;
    const tables = set.sections.map(({ title, rows }, s) => box("card sheet", el("table", { className: "mistakes" },
      el("thead", {}, el("tr", {}, el("th", {}, title), ...runs.map((run) => el("th", {}, swatch(colourOf(run)), run.label)))),
      el("tbody", {}, ...rows.map(({ name, cells }) => el("tr", {}, el("th", { scope: "row" }, name), ...cells.map(({ value, detail, images }, i) => {
        const mistake = [s, i, name].join();
        if (mistake === host.options.mistake) {
          opened = { title: `${runs[i].label}. ${title}: ${name}`, images };
        }
        const button = el("button", { name: mistake, disabled: images.length === 0, title: "Show the images", onclick: () => host.change({ mistake }) }, value);
        return el("td", {}, button, el("small", {}, detail));
      })))))));
    setChildren(body,
      ...warnings.map(warning), ...scoreWarnings(runs, set.split, [set.metric]), leftOutNote(all, set),
      note(`On the ${formatCount(set.images)} ${set.split} images, by ${set.basis === "objects" ? "their object labels" : "the words on which their references agree"}. Brackets hold 95% intervals. Click a number to see its images.`),
      box("findings", ...tables));

    if (!opened) {
      dialog.close();
      return;
    }
    const photos = new Map(set.photos.map((photo) => [photo.id, photo]));
    const shown = opened.images.slice(0, set.depth ?? pages.limit).flatMap((id) => photos.get(id) ?? []);
    setChildren(dialog,
      el("button", { className: "close", onclick: () => dialog.close() }, "Close"),
      box("opened", el("h3", {}, opened.title), box("photos", ...shown.map((photo) => photoCard(photo, runs))),
        set.depth ? shown.length < opened.images.length && note(`These are ${shown.length} of ${opened.images.length}; caplab serve shows them all.`) : pages.button(opened.images.length)));
    if (!dialog.open) {
      dialog.showModal();
    }
  };
}
