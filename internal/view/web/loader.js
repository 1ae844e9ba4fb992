// Imports the modules that come with a page or a notebook's output. Go inlines this script, which is no module itself.
/** @import { Widget } from "./core/mount.js" */

/** @typedef {{key: string, imports?: string[], gzip: string}} Module whose source names its imports by their keys */
/** @typedef {{modules: Module[], entries: string[]}} Bundle in which each module comes after its imports */

/**
 * Gives each module a blob URL, and imports the entries. Outputs that hold the same module share one instance of it.
 * @param {Bundle} bundle
 */
function importBundle({ modules, entries }) {
  /** @type {{urls: Record<string, Promise<string>>, last?: Promise<unknown>}} */
  const shared = Reflect.get(globalThis, "caplabImports") ?? { urls: {} };
  Reflect.set(globalThis, "caplabImports", shared);
  /** @param {Module} module */
  const link = async ({ imports = [], gzip }) => {
    const bytes = Uint8Array.from(atob(gzip), (character) => character.charCodeAt(0));
    let source = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
    for (const key of imports) {
      source = source.replace(key, await shared.urls[key]);
    }
    return URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  };
  for (const module of modules) {
    shared.urls[module.key] ??= link(module);
  }
  const imported = Promise.all(entries.map(async (key) => import(await shared.urls[key])));
  // Views start in their order in the document, so that runs get the same colours at each reload.
  const inTurn = Promise.allSettled([shared.last]).then(() => imported);
  shared.last = inTurn;
  return inTurn;
}

/**
 * @param {string} id which a copied cell has too
 * @param {Widget} widget
 * @param {Bundle} bundle of mount.js and the view
 */
// biome-ignore lint/correctness/noUnusedVariables: Go appends the call.
function loadWidget(id, widget, bundle) {
  for (const element of document.querySelectorAll(`[data-caplab="${id}"]`)) {
    if (!("started" in element)) {
      Object.assign(element, { started: true, widget: Reflect.get(element, "widget") ?? widget }); // an update may have come first
      importBundle(bundle).then(([{ mount }, view]) => mount(element, view.default));
    }
  }
}
