// All the photos, with filters, and find and replace over a selection.

import { menu, pager, searchBox } from "../core/controls.js";
import { box, el, note, setChildren } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { authorOf } from "./editor.js";
import { call, pictureOf } from "./server.js";
/** @import { Desk, Pane } from "./review.js" */
/** @import { Photo } from "./server.js" */

/** @type {[string, string][]} */
const states = [["", "all"], ["draft", "drafts"], ["approved", "approved"], ["excluded", "excluded"], ["waiting", "not drafted yet"], ["unreadable", "unreadable"]];

/**
 * @param {Desk} desk
 * @returns {Pane}
 */
export function gridView(desk) {
  const filter = { status: "", folder: "", text: "" };
  /** @type {Map<string, Photo>} by name, each as it was shown */
  let selected = new Map();
  let latest = 0;
  let counted = "";

  /** @param {Partial<typeof filter>} change */
  const refilter = (change) => {
    Object.assign(filter, change);
    selected.clear();
    load();
  };
  const pages = pager(60, load);
  const state = menu("State", (status) => refilter({ status }));
  const folder = menu("Folder", (folder) => refilter({ folder }));
  const search = searchBox("Caption or name", () => refilter({ text: search.value }));
  const all = el("button", { name: "select all", onclick: () => desk.attempt(selectAll) });
  const find = searchBox("Find", drawReplace);
  const replacement = searchBox("Replace with", drawReplace);
  const replace = el("button", { name: "replace", className: "primary", onclick: () => desk.attempt(replaceAll) });
  const undo = el("button", { name: "undo", ariaKeyShortcuts: "Alt+Z", onclick: () => desk.attempt(desk.undo) }, "Undo");
  const preview = note("");
  const tiles = el("ul", { className: "tiles" });
  const foot = box("");
  let total = 0;

  const replacements = () => [...selected.values()]
    .filter((photo) => find.value && ["draft", "approved"].includes(photo.status) && photo.caption.includes(find.value))
    .map((photo) => ({ photo, status: /** @type {const} */ ("approved"), caption: photo.caption.replaceAll(find.value, () => replacement.value) }));

  function drawReplace() {
    const changes = replacements();
    all.textContent = selected.size > 0 ? `Clear the ${formatCount(selected.size)} selected` : `Select all ${formatCount(total)}`;
    replace.textContent = `Replace and approve ${formatCount(changes.length)}`;
    replace.disabled = changes.length === 0;
    preview.textContent = changes.length > 0 ? `${changes[0].photo.name} would read: ${changes[0].caption}` : "";
  }

  async function selectAll() {
    const photos = selected.size > 0 ? [] : (await call("photos", { ...filter, limit: 0 })).photos;
    selected = new Map(photos?.map((photo) => [photo.name, photo]));
    await load();
  }

  async function replaceAll() {
    const changes = replacements();
    selected.clear();
    await desk.decide(changes).finally(load);
    desk.say(`Replaced and approved ${formatCount(changes.length)} captions.`);
  }

  /** @param {Photo} photo */
  function tile(photo) {
    const onchange = () => {
      selected.delete(photo.name) || selected.set(photo.name, photo);
      drawReplace();
    };
    const author = el("small", { className: "author" }, authorOf(photo), photo.broken && el("span", { className: "broken", title: photo.broken.join("; ") }, " · breaks a house rule"));
    author.dataset.status = photo.status;
    return el("li", { className: "card" },
      el("button", { name: photo.name, onclick: () => desk.edit(photo) },
        photo.status !== "unreadable" && el("img", { loading: "lazy", src: pictureOf(photo, "small"), alt: `Edit ${photo.name}` }), el("span", {}, photo.caption), author),
      el("label", {}, el("input", { type: "checkbox", name: photo.name, checked: selected.has(photo.name), onchange }), el("small", {}, photo.name)));
  }

  function load() {
    const request = ++latest;
    counted = JSON.stringify(desk.state.counts);
    return call("photos", { ...filter, limit: pages.limit }).then((listing) => {
      if (request === latest) {
        total = listing.total;
        state.show(states, filter.status);
        folder.show([["", "all"], ...(listing.folders ?? []).map((name) => /** @type {[string, string]} */ ([name, name]))], filter.folder);
        setChildren(tiles, ...(listing.photos ?? []).map(tile));
        setChildren(foot, pages.button(total), total === 0 && note("No photo matches."));
        drawReplace();
      }
    }, () => {}); // the frame reports a lost server
  }

  return {
    element: el("section", { ariaLabel: "Photos" }, box("controls", state.element, folder.element, search, all), box("controls replace", find, replacement, replace, undo), preview, tiles, foot),
    enter: load,
    update() {
      if (counted !== JSON.stringify(desk.state.counts) && selected.size === 0) { // a selection is of the captions as they were read
        load();
      }
    },
  };
}
