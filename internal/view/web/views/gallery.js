// Images with their references, and each run's caption and score.

import { leftOutNote, scoreWarnings } from "../core/comparable.js";
import { imageSetMenu, menu, pager, searchBox } from "../core/controls.js";
import { dataSource } from "../core/data.js";
import { box, el, note, setChildren, swatch, warning } from "../core/dom.js";
import { formatCount, formatScore } from "../core/format.js";
import { meanAndDeviation } from "../core/runs.js";
import { colourOf } from "../core/theme.js";
import { closeup, picture, promptOf, referenceList } from "./closeups.js";
/** @import { Child } from "../core/dom.js" */
/** @import { Run, View } from "../core/types.js" */
/** @import { ImageDetail, Photo } from "./closeups.js" */

/**
 * A Gallery is the images of one split, for the runs that share them.
 * @typedef {object} Gallery
 * @property {string} split
 * @property {string[]} runs
 * @property {number} images how many the split has
 * @property {string} metric
 * @property {number} [depth] how far each order holds, if not all the images are here
 * @property {Photo[]} photos
 */

/**
 * Each order's name, and the rank that it gives an image: the lowest comes first.
 * @type {Record<string, {text: string, rank: (scores: number[], photo: Photo) => number}>}
 */
const photoOrders = {
  worst: { text: "worst first", rank: (scores) => meanAndDeviation(scores).mean },
  best: { text: "best first", rank: (scores) => -meanAndDeviation(scores).mean },
  disagreement: { text: "largest disagreement", rank: (scores) => Math.min(...scores) - Math.max(...scores) },
  attention: { text: "with attention first", rank: (_, photo) => (photo.hasAttention ? 0 : 1) },
};

/** @typedef {{sets: Gallery[], warnings?: string[]}} Galleries */

/** @type {View<Galleries>} */
export default function galleryView(root, host) {
  const pages = pager(24, () => host.change({}));
  const setMenu = imageSetMenu(host);
  const orderMenu = menu("Order", (order) => host.change({ order }));
  const search = searchBox("Find a word or an image", () => host.change({ word: search.value }));
  /** @type {ReturnType<typeof dataSource<Galleries>>} */
  const load = dataSource(host, "gallery");
  const [messages, cards, footer] = [box(""), box("photos"), box("")];
  const dialog = el("dialog", { className: "card", onclick: ({ target }) => target === dialog && dialog.close() });
  dialog.onclose = () => host.options.image && host.change({ image: "" });
  root.append(box("controls", setMenu.element, orderMenu.element, search), messages, cards, footer, dialog);

  /** @type {(gallery: Gallery, photo: Photo, runs: Run[]) => Promise<void>} */
  const open = async ({ split }, photo, runs) => {
    /** @type {(...children: Child[]) => void} */
    const show = (...children) => setChildren(dialog, el("button", { className: "close", onclick: () => dialog.close() }, "Close"), ...children);
    show(closeup(photo, runs));
    dialog.showModal();
    try {
      if (host.fetchJSON) {
        /** @type {Record<string, ImageDetail>} */
        const details = await host.fetchJSON("imageDetails", { runs: runs.map((run) => run.id).join(), split, image: photo.id });
        show(closeup({ ...photo, details }, runs));
      }
    } catch (error) {
      show(warning(String(error)), closeup(photo, runs));
    }
  };

  return async (all, held) => {
    const { sets, warnings = [] } = (await load(all, held)) ?? {};
    if (!sets) {
      return;
    }
    const gallery = setMenu.choose(sets, all);
    if (!gallery) {
      dialog.close();
      orderMenu.show([], "");
      search.hidden = true;
      setChildren(messages, ...warnings.map(warning), note("None of these runs has stored captions."));
      setChildren(cards);
      setChildren(footer);
      return;
    }
    const runs = all.filter((run) => gallery.runs.includes(run.id));
    setChildren(messages, ...warnings.map(warning), ...scoreWarnings(runs, gallery.split, [gallery.metric]), leftOutNote(all, gallery));
    const orders = Object.keys(photoOrders).filter((name) =>
      (name !== "disagreement" || runs.length > 1) && (name !== "attention" || gallery.photos.some((photo) => photo.hasAttention)));
    const order = orders.find((name) => name === host.options.order) ?? "worst";
    orderMenu.show(orders.map((name) => [name, photoOrders[name].text]), order);

    // Of a file's few images, those with a word would not be the worst that have it.
    search.hidden = gallery.photos.length < gallery.images;
    search.value = search.hidden ? "" : host.options.word;
    const wanted = search.value.toLowerCase();
    const ranked = gallery.photos.flatMap((photo) => {
      const captions = runs.flatMap((run) => photo.captions?.[run.id] ?? []);
      const found = [photo.id, photo.prompt ?? "", ...(photo.references ?? []), ...captions.map(({ text }) => text)].some((text) => text.toLowerCase().includes(wanted));
      return found ? [{ photo, rank: photoOrders[order].rank(captions.map(({ score }) => score), photo) }] : [];
    }).sort((a, b) => a.rank - b.rank);
    const shown = ranked.slice(0, gallery.depth ?? pages.limit);
    setChildren(cards, ...shown.map(({ photo }) => photoCard(photo, runs, () => host.change({ image: photo.id }))));
    const opened = gallery.photos.find(({ id }) => id === host.options.image);
    if (!opened) {
      dialog.close();
    } else if (!dialog.open || dialog.dataset.image !== opened.id) {
      dialog.dataset.image = opened.id;
      open(gallery, opened, runs);
    }
    setChildren(footer,
      ranked.length === 0 && note("No image has that in its name, its references or its captions."),
      !gallery.depth && pages.button(ranked.length),
      note(`Each score is the image's ${gallery.metric}, on the ${gallery.split} split. Click an image to see it up close.${
        gallery.depth && gallery.depth < gallery.images ? ` Of the ${formatCount(gallery.images)} images, this holds the first ${gallery.depth} in each order; caplab serve shows them all.` : ""}`));
  };
}

/**
 * @param {Photo} photo
 * @param {Run[]} runs
 * @param {() => void} [onclick]
 */
export function photoCard(photo, runs, onclick) {
  const captions = runs.flatMap((run) => {
    const { text = "", score = NaN } = photo.captions?.[run.id] ?? {};
    const author = runs.length > 1 && el("small", {}, run.label);
    return [swatch(colourOf(run)), el("span", {}, text || el("em", {}, "empty"), author), el("b", {}, formatScore(score))];
  });
  return el("figure", { className: "card photo" },
    el("button", { name: photo.id, title: photo.id, onclick, disabled: !onclick }, picture(photo), onclick && photo.hasAttention && el("span", { className: "tag" }, "attention")),
    promptOf(photo), box("captions", ...captions),
    referenceList(photo));
}
