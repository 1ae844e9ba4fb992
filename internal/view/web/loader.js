// Starts a view in a notebook. The scripts come gzipped with every view, since
// any cell may be cleared, and each is evaluated once for the whole document.

/** @typedef {{key: string, gzip: string}} Packed a CommonJS module */

/**
 * @param {string} id
 * @param {Widget} widget
 * @param {Packed} views
 * @param {Packed | null} charts
 */
function loadWidget(id, widget, views, charts) {
  /** @type {(packed: Packed) => Promise<object>} */
  const evaluate = async ({ gzip }) => {
    const bytes = Uint8Array.from(atob(gzip), (character) => character.charCodeAt(0));
    const source = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
    // As a plain script, ECharts would hand itself to the require.js of an exported notebook.
    const exports = {};
    new Function("exports", "module", source)(exports, { exports });
    return exports;
  };
  /** @type {Map<string, Promise<object>>} */
  const modules = Reflect.get(globalThis, "caplabModules") ?? new Map();
  Reflect.set(globalThis, "caplabModules", modules);
  const loading = [views, charts].map((packed) => packed && modules.set(packed.key, modules.get(packed.key) ?? evaluate(packed)).get(packed.key));

  // A cell that was copied has the same id.
  for (const element of document.querySelectorAll(`[data-caplab="${id}"]`)) {
    if (!("started" in element)) {
      Object.assign(element, { started: true, widget: Reflect.get(element, "widget") ?? widget }); // an update may have come first
      Promise.all(loading).then(([views, library]) => Reflect.get(views ?? {}, "mount")(element, library));
    }
  }
}
