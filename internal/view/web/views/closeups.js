// One image up close: each run's attention weights, and its caption epoch by epoch.

import { box, el, note, setChildren, swatch } from "../core/dom.js";
import { formatValue } from "../core/format.js";
import { colourOf } from "../core/theme.js";
/** @import { Child } from "../core/dom.js" */
/** @import { Run, View } from "../core/types.js" */

/**
 * @typedef {object} AttentionWeights
 * @property {string[]} words
 * @property {number[][]} weights a square grid for each word, row by row
 * @property {number} width the share of the image that the grid covers
 * @property {number} height
 */

/** @typedef {{epoch: number, caption: string}} EpochCaption */
/** @typedef {{attention?: AttentionWeights, epochs?: EpochCaption[], best?: number}} ImageDetail what one run did with one image */

/**
 * @typedef {object} Photo
 * @property {string} id
 * @property {string} [source]
 * @property {string} [prompt]
 * @property {string[]} [references]
 * @property {Record<string, {text: string, score: number}>} [captions] by run
 * @property {Record<string, ImageDetail>} [details] by run
 * @property {boolean} [hasAttention]
 */

/** @type {View<Photo[]>} */
export default function closeupsView(root) {
  return (runs, photos) => setChildren(root, ...photos.map((photo) => box("card", closeup(photo, runs))));
}

/**
 * @param {Photo} photo
 * @param {Run[]} runs
 */
export function closeup(photo, runs) {
  const details = photo.details ?? {};
  /** @type {(detail: ImageDetail) => Child[]} */
  const parts = ({ attention, epochs, best }) => [attention && attentionMaps(attention, photo.source), epochs && epochList(epochs, best)];
  const sections = runs.filter((run) => details[run.id] || photo.captions?.[run.id]).map((run) =>
    el("section", {}, el("h3", {}, swatch(colourOf(run)), run.label), el("p", {}, photo.captions?.[run.id]?.text), ...parts(details[run.id] ?? {})));
  return box("closeup",
    el("div", {}, picture(photo), photo.id !== "" && note(photo.id), promptOf(photo), referenceList(photo)),
    el("div", {}, ...sections, ...parts(details[""] ?? {})));
}

/** @param {Photo} photo */
export function picture({ id, source }) {
  const missing = box("missing", "The image is not at hand");
  // An embedded image costs no request, and a lazy one would be blank in print.
  /** @type {"eager" | "lazy"} */
  const loading = source?.startsWith("data:") ? "eager" : "lazy";
  const image = el("img", { alt: id, loading, onerror: () => image.replaceWith(missing) });
  return source ? Object.assign(image, { src: source }) : missing;
}

/** @param {Photo} photo */
export function referenceList({ references = [] }) {
  return el("ul", { className: "references" }, ...references.map((text) => el("li", {}, text)));
}

/**
 * The image once for each word, brightest where that word's weights are highest.
 * @param {AttentionWeights} attention
 * @param {string} [source]
 */
function attentionMaps({ words, weights, width, height }, source) {
  return box("attention", ...words.map((word, i) => {
    const side = Math.round(Math.sqrt(weights[i].length));
    const peak = Math.max(...weights[i]) || 1;
    const mask = new ImageData(side, side);
    for (const [cell, weight] of weights[i].entries()) {
      mask.data.set([8, 10, 24, 215 * (1 - weight / peak)], 4 * cell);
    }
    // The browser blends the cells as it scales them up.
    const canvas = el("canvas", { width: side, height: side, style: `width: ${100 * width}%; height: ${100 * height}%` });
    canvas.getContext("2d")?.putImageData(mask, 0, 0);
    const title = `The highest weight is ${formatValue(peak)}`;
    return el("figure", { title }, box("masked", source ? el("img", { src: source, alt: "" }) : box("missing"), canvas), el("figcaption", {}, word));
  }));
}

/**
 * Joins the epochs over which a caption stood, and marks the words that are new.
 * @param {EpochCaption[]} epochs
 * @param {number} [best] the epoch that was kept
 */
function epochList(epochs, best = NaN) {
  const changes = epochs.filter(({ caption }, i) => caption !== epochs[i - 1]?.caption);
  return el("dl", { className: "epochs" }, ...changes.flatMap(({ epoch, caption }, i) => {
    const last = epochs.findLast((later) => later.epoch < (changes[i + 1]?.epoch ?? Infinity))?.epoch ?? epoch;
    const before = changes[i - 1]?.caption.split(" ");
    const words = caption.split(" ").flatMap((word) => [before && !before.includes(word) ? el("mark", {}, word) : word, " "]);
    return [
      el("dt", {}, last > epoch ? `epochs ${epoch}–${last}` : `epoch ${epoch}`),
      el("dd", {}, ...words, epoch <= best && best <= last && el("span", { className: "tag" }, "best epoch")),
    ];
  }));
}

/**
 * What the data asks about an image, if anything.
 * @param {Photo} photo
 */
export function promptOf({ prompt }) {
  return prompt && el("p", { className: "prompt", title: prompt }, prompt);
}
