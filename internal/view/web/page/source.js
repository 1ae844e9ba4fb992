// Where a page gets its runs and their data: from itself, or from a server.

/**
 * A Site is what a page is made with. A report has the data too.
 * @typedef {object} Site
 * @property {string} title
 * @property {boolean} live
 * @property {Tab[]} tabs
 * @property {Options} options
 * @property {Run[]} [runs]
 * @property {string[]} [warnings]
 * @property {Partial<Record<Widget["kind"], never>>} [data]
 */

/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {Widget["kind"]} kind
 * @property {number} [most] how many of the selected runs it shows; without it, it shows all that pass the filter
 * @property {boolean} [perRun] whether its data is by run, or for the runs together
 */

/**
 * @typedef {object} Source
 * @property {Run[]} runs the oldest first
 * @property {string[]} warnings
 * @property {(tab: Tab, runs: Run[]) => Promise<never>} load
 * @property {() => Promise<boolean>} [refresh] reports whether anything changed
 */

/**
 * @param {Site} site
 * @returns {Source}
 */
function embeddedSource({ runs = [], warnings = [], data = {} }) {
  return { runs, warnings, load: async ({ kind }) => /** @type {never} */ (data[kind]) };
}

/** @type {NonNullable<Host["ask"]>} */
async function ask(name, query) {
  const response = await fetch(`api/${name}?${new URLSearchParams(query)}`);
  if (!response.ok) {
    throw new Error((await response.text()).trim());
  }
  return response.json();
}

/**
 * Asks only for what has changed. A run is a new object whenever it has.
 * @returns {Source}
 */
function serverSource() {
  let since = "";
  /** @type {Map<string, Run>} */
  const known = new Map();
  /** @type {WeakMap<Run, Record<string, Promise<never>>>} by kind */
  const perRun = new WeakMap();
  /** @type {Record<string, {runs: Run[], data: Promise<never>}>} by kind */
  const together = {};

  /** @type {Source} */
  const source = {
    runs: [],
    warnings: [],
    async refresh() {
      /** @type {{version: string, whole: boolean, runs: Run[], warnings: string[]}} */
      const { version, whole, runs, warnings } = await ask("runs", { since });
      if (version === since) {
        return false;
      }
      if (whole) {
        known.clear();
      }
      runs.forEach((run) => known.set(run.id, run));
      source.runs = [...known.values()].sort((a, b) => Date.parse(a.created) - Date.parse(b.created));
      source.warnings = warnings;
      since = version;
      return true;
    },
    async load({ kind, most, perRun: apart }, runs) {
      if (!most) {
        return /** @type {never} */ (null);
      }
      if (apart) {
        const parts = runs.map(async (run) => {
          const loaded = perRun.get(run) ?? {};
          perRun.set(run, loaded);
          loaded[kind] ??= ask(kind, { runs: run.id });
          return [run.id, await loaded[kind].catch((error) => {
            delete loaded[kind];
            throw error;
          })];
        });
        return /** @type {never} */ (Object.fromEntries(await Promise.all(parts)));
      }
      // A run that is still going has no captions to show, and changes all the time.
      const ended = runs.filter((run) => run.status !== "running");
      if (!together[kind] || !same(together[kind].runs, ended)) {
        together[kind] = { runs: ended, data: ask(kind, { runs: ended.map((run) => run.id).join() }) };
      }
      return together[kind].data.catch((error) => {
        delete together[kind];
        throw error;
      });
    },
  };
  return source;
}
