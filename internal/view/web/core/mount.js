// Putting a view into a document that is not ours, such as a notebook.

import { style } from "./assets.js";
import { box, el } from "./dom.js";
import { assignColours, isOnDarkPage, themeStyle } from "./theme.js";
/** @import { Options, Run, View } from "./types.js" */

/** @typedef {{options: Partial<Options>, runs?: Run[], data: unknown}} Widget */

/** @type {Options} */
export const blankOptions = {
  x: "", log: false, smooth: 0, each: false, group: "", data: "", score: "", order: "", zoom: "", hide: "", metric: "", sort: "", pick: "", images: "", word: "", image: "", mistake: "",
};

/**
 * Makes a root inside element that no outside style reaches, and that follows
 * the theme of the document.
 * @param {HTMLElement} element
 * @param {() => void} onThemeChange
 */
export function createRoot(element, onThemeChange) {
  const root = box("root");
  element.attachShadow({ mode: "open" }).append(el("style", {}, themeStyle, style), root);
  const syncTheme = () => {
    const dark = isOnDarkPage(element);
    if (element.isConnected && dark !== root.classList.contains("dark")) {
      root.classList.toggle("dark", dark);
      onThemeChange();
    }
  };
  root.classList.toggle("dark", isOnDarkPage(element));
  new MutationObserver(syncTheme).observe(document.body, { attributes: true });
  new IntersectionObserver(syncTheme).observe(element); // a notebook detaches the cells that are out of sight
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", syncTheme);
  return root;
}

/**
 * Draws element.widget, and again at each "widget" event.
 * @param {HTMLElement & {widget: Widget}} element
 * @param {View<unknown>} view
 */
export function mount(element, view) {
  const draw = () => {
    const { runs = [], data } = element.widget;
    assignColours(runs);
    render(runs, data);
  };
  const options = { ...blankOptions, ...element.widget.options };
  const render = view(createRoot(element, draw), {
    options,
    change(change) {
      Object.assign(options, change);
      draw();
    },
  });
  element.addEventListener("widget", draw);
  draw();
}
