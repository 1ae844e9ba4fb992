// The controls above a view. They outlive each drawing, so that a live update
// neither closes a menu nor takes the focus.

import { el, setChildren } from "./dom.js";
import { formatCount } from "./format.js";
import { differingSettings } from "./runs.js";
import { colourOf } from "./theme.js";
/** @import { Child } from "./dom.js" */
/** @import { Host, Run, RunSelection } from "./types.js" */

/**
 * A menu whose choices can change. It hides while there is nothing to choose.
 * @param {string} label
 * @param {(value: string) => void} onChange
 * @returns {{element: HTMLElement, show: (choices: [value: string, text: string][], value: string) => void}}
 */
export function menu(label, onChange) {
  const select = el("select", { name: label, onchange: () => onChange(select.value) });
  const element = el("label", {}, label, select);
  let shown = "";
  return {
    element,
    show(choices, value) {
      if (shown !== JSON.stringify(choices)) {
        shown = JSON.stringify(choices);
        setChildren(select, ...choices.map(([value, text]) => el("option", { value }, text)));
      }
      select.value = value;
      element.hidden = choices.length < 2;
    },
  };
}

/**
 * @param {string} label
 * @param {(on: boolean) => void} onChange
 * @returns {{element: HTMLElement, show: (on: boolean, useful?: boolean) => void}}
 */
export function toggle(label, onChange) {
  const input = el("input", { type: "checkbox", name: label, onchange: () => onChange(input.checked) });
  const element = el("label", {}, input, label);
  return {
    element,
    show(on, useful = true) {
      input.checked = on;
      element.hidden = !useful;
    },
  };
}

/** @param {Host} host */
export function seedsToggle(host) {
  const { element, show } = toggle("Mean of seeds", (on) => host.change({ each: !on }));
  return { element, show: (/** @type {boolean} */ useful) => show(!host.options.each, useful) };
}

/**
 * The menu that joins runs by a setting in which they differ.
 * @param {Host} host
 * @returns {{element: HTMLElement, choose: (runs: Run[]) => string}}
 */
export function groupMenu(host) {
  const { element, show } = menu("Group by", (group) => host.change({ group, hide: "" }));
  return {
    element,
    choose(runs) {
      const keys = differingSettings(runs);
      const key = keys.includes(host.options.group) ? host.options.group : "";
      show(["", ...keys].map((key) => [key, key || "nothing"]), key);
      return key;
    },
  };
}

/**
 * @param {string} placeholder
 * @param {() => void} onInput
 */
export function searchBox(placeholder, onInput) {
  return el("input", { type: "search", placeholder, ariaLabel: placeholder, spellcheck: false, oninput: onInput });
}

/**
 * Shows a long list a page at a time. Its button is false once all of the list is shown.
 * @param {number} pageSize
 * @param {() => void} redraw
 */
export function pager(pageSize, redraw) {
  const onclick = () => {
    pages.limit += pageSize;
    redraw();
  };
  /** @type {{limit: number, button: (total: number) => Child}} */
  const pages = {
    limit: pageSize,
    button: (total) => total > pages.limit && el("button", { className: "more", name: "more", onclick }, `Show more (${formatCount(total - pages.limit)} left)`),
  };
  return pages;
}

/**
 * The box that selects runs on a page, in their colour.
 * @param {Run[]} runs
 * @param {RunSelection} selection
 */
export function runCheckbox(runs, selection) {
  const checked = runs.every(selection.has);
  return el("input", {
    type: "checkbox",
    value: runs[0].id,
    checked,
    indeterminate: !checked && runs.some(selection.has),
    style: `accent-color: ${colourOf(runs[0])}`,
    onchange: () => selection.set(runs, !checked),
  });
}

/**
 * The menu that chooses among sets of images, each shared by some of the runs.
 * @param {Host} host
 * @returns {{element: HTMLElement, choose: <T extends {split: string, runs: string[], images: number}>(sets: T[], runs: Run[]) => T | undefined}}
 */
export function imageSetMenu(host) {
  const { element, show } = menu("Images", (images) => host.change({ images }));
  return {
    element,
    choose(sets, runs) {
      const choices = sets.flatMap((set) => {
        const names = runs.filter((run) => set.runs.includes(run.id)).map((run) => run.label);
        const text = `${set.split}, ${formatCount(set.images)} images: ${names.length > 1 ? `${names.length} runs` : names[0]}`;
        return names.length > 0 ? [{ set, text, key: `${set.split} ${set.runs[0]}`, count: names.length }] : [];
      });
      const choice = choices.find(({ key }) => key === host.options.images) ?? choices.toSorted((a, b) => b.count - a.count)[0];
      show(choices.map(({ key, text }) => [key, text]), choice?.key);
      return choice?.set;
    },
  };
}
