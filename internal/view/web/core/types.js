// The shapes that Go sends, and the contract between a view and what hosts it.

/** @typedef {{low: number, high: number}} Interval */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} name
 * @property {string} label
 * @property {string} group is equal for runs that differ only in their seed
 * @property {string} groupLabel
 * @property {string} status
 * @property {string[]} [tags]
 * @property {string} [note]
 * @property {string} created
 * @property {number} elapsed in seconds
 * @property {Record<string, string>} settings
 * @property {string[]} [minimize]
 * @property {Record<string, {best_step: number}>} [metrics]
 * @property {Record<string, Record<string, number>>} [scores] by data, and then by name
 * @property {Record<string, Record<string, Interval>>} [intervals] likewise
 * @property {Record<string, string>} [signatures] by data
 * @property {Record<string, Term[]>} [terms] by data
 */

/** @typedef {{key: string, value: string, about: string, metrics?: string[], remedy?: string}} Term what must be equal for scores to be compared; see score.Term */

/**
 * Options are what a view's controls change. A page keeps them in its address.
 * @typedef {object} Options
 * @property {string} x "step", "epoch", "time" or a metric; empty to choose
 * @property {boolean} log
 * @property {number} smooth
 * @property {boolean} each keeps seeds apart
 * @property {string} group the setting by whose values runs are joined
 * @property {string} data
 * @property {string} score
 * @property {string} order
 * @property {string} zoom two numbers, or empty
 * @property {string} hide the first run of each line that is clicked off in the legend
 * @property {string} metric what is sought in the metrics' names
 * @property {string} sort a column of the leaderboard, after a minus if it is reversed
 * @property {string} pick the stretches of parallel axes
 * @property {string} images a split, and a run that was scored on it
 * @property {string} word what is sought in the gallery
 * @property {string} image the one that is open there
 * @property {string} mistake the cell whose images are open
 * @property {string[]} [headlines] the scores to try, in order, until one is chosen
 */

/**
 * A Host is what a view may ask of the notebook or the page that holds it.
 * @typedef {object} Host
 * @property {Options} options
 * @property {(change: Partial<Options>) => void} change sets options, and draws again
 * @property {RunSelection} [selection] on a page
 * @property {<T>(name: string, query: Record<string, string>) => Promise<T>} [fetchJSON] where there is a server
 */

/**
 * @typedef {object} RunSelection
 * @property {(run: Run) => boolean} has
 * @property {(runs: Run[], chosen: boolean) => void} set
 * @property {(runs: Run[]) => void} only
 */

/**
 * A view builds itself in root, and returns the function that draws it. That
 * is called again whenever the runs, the data, the options or the theme change.
 * @template Data
 * @typedef {(root: HTMLElement, host: Host) => (runs: Run[], data: Data) => void | Promise<void>} View
 */
