// Building elements. Text only ever becomes text nodes, and is never parsed as HTML.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & {style?: string}} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  fill(element, ...children);
  return element;
}

/**
 * @param {string} className
 * @param {...Child} children
 * @returns {HTMLDivElement}
 */
function box(className, ...children) {
  return el("div", { className }, ...children);
}

/**
 * Replaces an element's children, leaving out any that is false or undefined.
 * @param {Element} parent
 * @param {...Child} children
 */
function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/**
 * Sets a parent's children only if they differ, as moving a chart ends a drag on it.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
function arrange(parent, children) {
  if (!same(children, [...parent.children])) {
    fill(parent, ...children);
  }
}

/**
 * @param {string} colour
 * @returns {HTMLElement}
 */
function swatch(colour) {
  return el("i", { className: "swatch", style: `background: ${colour}` });
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
function warning(text) {
  return el("p", { className: "warning", role: "alert" }, text);
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
function note(text) {
  return el("p", { className: "note" }, text);
}

/**
 * @param {string} status
 * @returns {HTMLElement}
 */
function statusBadge(status) {
  const badge = el("span", { className: "status" }, status);
  badge.dataset.status = status;
  return badge;
}

/**
 * Whether two lists hold the very same objects.
 * @param {object[]} a
 * @param {object[]} b
 * @returns {boolean}
 */
function same(a, b) {
  return a.length === b.length && a.every((item, i) => item === b[i]);
}
