// Images, each with its text.

import { box, el, setChildren } from "../core/dom.js";
/** @import { View } from "../core/types.js" */

/** @type {View<{source: string, text: string}[]>} */
export default function imagesView(root) {
  return (_, images) => {
    setChildren(root, box("tiles", ...images.map(({ source, text }) => {
      const lines = text.split("\n").filter(Boolean).map((line) => el("p", {}, line));
      return el("figure", { className: "card tile" }, el("img", { src: source, alt: text }), ...lines);
    })));
  };
}
