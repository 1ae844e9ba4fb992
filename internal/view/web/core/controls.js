// The controls above a view. They outlive each drawing, so that a live update
// neither closes a menu nor takes the focus.

/**
 * A menu whose choices can change. It hides while there is nothing to choose.
 * @param {string} label
 * @param {(value: string) => void} chosen
 * @returns {{element: HTMLElement, show: (choices: [value: string, text: string][], value: string) => void}}
 */
function menu(label, chosen) {
  const select = el("select", { name: label, onchange: () => chosen(select.value) });
  const element = el("label", {}, label, select);
  let shown = "";
  return {
    element,
    show(choices, value) {
      if (shown !== JSON.stringify(choices)) {
        shown = JSON.stringify(choices);
        fill(select, ...choices.map(([value, text]) => el("option", { value }, text)));
      }
      select.value = value;
      element.hidden = choices.length < 2;
    },
  };
}

/**
 * @param {string} label
 * @param {(on: boolean) => void} changed
 * @returns {{element: HTMLElement, show: (on: boolean, useful?: boolean) => void}}
 */
function toggle(label, changed) {
  const input = el("input", { type: "checkbox", name: label, onchange: () => changed(input.checked) });
  const element = el("label", {}, input, label);
  return {
    element,
    show(on, useful = true) {
      input.checked = on;
      element.hidden = !useful;
    },
  };
}

/**
 * @param {string} placeholder
 * @param {() => void} typed
 * @returns {HTMLInputElement}
 */
function searchBox(placeholder, typed) {
  return el("input", { type: "search", placeholder, ariaLabel: placeholder, spellcheck: false, oninput: typed });
}

/**
 * A button for the rest of a long list, or false if all of it is shown.
 * @param {number} left
 * @param {() => void} onclick
 * @returns {Child}
 */
function moreButton(left, onclick) {
  return left > 0 && el("button", { className: "more", onclick }, `Show more (${formatCount(left)} left)`);
}

/**
 * The box that selects runs on a page, in their colour.
 * @param {Run[]} runs
 * @param {RunSelection} selection
 * @returns {HTMLElement}
 */
function runCheckbox(runs, selection) {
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
