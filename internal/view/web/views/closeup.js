// One image up close: where each run looked, and its caption epoch by epoch.

/**
 * @typedef {object} Gaze
 * @property {string[]} words
 * @property {number[][]} weights a square grid for each word, row by row
 * @property {number} width the share of the image that the grid covers
 * @property {number} height
 */

/** @typedef {{epoch: number, caption: string}} EpochCaption */
/** @typedef {{gaze?: Gaze, epochs?: EpochCaption[], best?: number}} Insight what one run did with one image */

/**
 * @typedef {object} Photo
 * @property {string} id
 * @property {string} [source]
 * @property {string[]} [references]
 * @property {Record<string, {text: string, score: number}>} [captions] by run
 * @property {Record<string, Insight>} [insights] by run
 * @property {boolean} [attended]
 */

/** @type {View<Photo[]>} */
function closeupsView(root) {
  return (runs, photos) => fill(root, ...photos.map((photo) => box("card", closeup(photo, runs))));
}

/**
 * @param {Photo} photo
 * @param {Run[]} runs
 * @returns {HTMLElement}
 */
function closeup(photo, runs) {
  const insights = photo.insights ?? {};
  /** @type {(insight: Insight) => Child[]} */
  const parts = ({ gaze, epochs, best }) => [gaze && gazeStrip(gaze, photo.source), epochs && epochList(epochs, best)];
  const sections = runs.filter((run) => insights[run.id] || photo.captions?.[run.id]).map((run) =>
    el("section", {}, el("h3", {}, swatch(colourOf(run)), run.label), el("p", {}, photo.captions?.[run.id]?.text), ...parts(insights[run.id] ?? {})));
  return box("closeup",
    el("div", {}, picture(photo), photo.id !== "" && note(photo.id), referenceList(photo)),
    el("div", {}, ...sections, ...parts(insights[""] ?? {})));
}

/**
 * @param {Photo} photo
 * @returns {HTMLElement}
 */
function picture({ id, source }) {
  const missing = box("missing", "The image is not at hand");
  // An embedded image costs no request, and a lazy one would be blank in print.
  /** @type {"eager" | "lazy"} */
  const loading = source?.startsWith("data:") ? "eager" : "lazy";
  const image = el("img", { alt: id, loading, onerror: () => image.replaceWith(missing) });
  return source ? Object.assign(image, { src: source }) : missing;
}

/**
 * @param {Photo} photo
 * @returns {HTMLElement}
 */
function referenceList({ references = [] }) {
  return el("ul", { className: "references" }, ...references.map((text) => el("li", {}, text)));
}

/**
 * The image once for each word, lit where that word's weights are highest.
 * @param {Gaze} gaze
 * @param {string} [source]
 * @returns {HTMLElement}
 */
function gazeStrip({ words, weights, width, height }, source) {
  return box("gazes", ...words.map((word, i) => {
    const side = Math.round(Math.sqrt(weights[i].length));
    const most = Math.max(...weights[i]) || 1;
    const shade = new ImageData(side, side);
    weights[i].forEach((weight, cell) => shade.data.set([8, 10, 24, 215 * (1 - weight / most)], 4 * cell));
    // The browser blends the cells as it scales them up.
    const canvas = el("canvas", { width: side, height: side, style: `width: ${100 * width}%; height: ${100 * height}%` });
    canvas.getContext("2d")?.putImageData(shade, 0, 0);
    const title = `The highest weight is ${formatValue(most)}`;
    return el("figure", { title }, box("lit", source ? el("img", { src: source, alt: "" }) : box("missing"), canvas), el("figcaption", {}, word));
  }));
}

/**
 * Joins the epochs over which a caption stood, and marks the words that are new.
 * @param {EpochCaption[]} epochs
 * @param {number} [best] the epoch that was kept
 * @returns {HTMLElement}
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
