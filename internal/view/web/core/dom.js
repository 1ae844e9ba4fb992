// Building elements. Text only ever becomes text nodes, and is never parsed as HTML.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & {style?: string}} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  setChildren(element, ...children);
  return element;
}

/**
 * @param {string} className
 * @param {...Child} children
 */
export function box(className, ...children) {
  return el("div", { className }, ...children);
}

/**
 * Replaces an element's children, leaving out any that is false, empty or undefined.
 * A control that had the focus hands it to its like among the new ones, or else to the element.
 * @param {Element} parent
 * @param {...Child} children
 */
export function setChildren(parent, ...children) {
  const focused = parent.isConnected ? parent.querySelector(":focus") : null;
  parent.replaceChildren(...children.flatMap((child) => child || []));
  if (focused) {
    /** @type {(control: Element) => string} */
    const identify = (control) => [control.tagName, control.getAttribute("value"), control.getAttribute("name") ?? control.textContent].join();
    const controls = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("a, button, input, summary"));
    const like = [...controls].find((control) => identify(control) === identify(focused));
    if (!like && !parent.hasAttribute("tabindex")) {
      parent.setAttribute("tabindex", "-1");
    }
    (like ?? /** @type {HTMLElement} */ (parent)).focus({ preventScroll: true });
  }
}

/**
 * Sets a parent's children only if they differ, as moving a chart ends a drag on it.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function syncChildren(parent, children) {
  if (!sameItems(children, [...parent.children])) {
    setChildren(parent, ...children);
  }
}

/** @param {string} colour */
export function swatch(colour) {
  return el("i", { className: "swatch", style: `background: ${colour}` });
}

/** @param {string} text */
export function warning(text) {
  return el("p", { className: "warning", role: "alert" }, text);
}

/** @param {string} text */
export function note(text) {
  return el("p", { className: "note" }, text);
}

/** @param {string} status */
export function statusBadge(status) {
  const badge = el("span", { className: "status" }, status);
  badge.dataset.status = status;
  return badge;
}

/**
 * Whether two lists hold the very same objects.
 * @param {unknown[]} a
 * @param {unknown[]} b
 */
export function sameItems(a, b) {
  return a.length === b.length && a.every((item, i) => item === b[i]);
}
