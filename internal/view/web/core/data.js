// Getting a view's data: from the server, or from what the file holds.

import { sameItems } from "./dom.js";
/** @import { Host, Run } from "./types.js" */

/**
 * Returns the function that gets a view's data, and asks again only when the runs or the query
 * have changed. It gives undefined to a call that a later one has overtaken.
 * @template Data
 * @param {Host} host
 * @param {string} kind
 * @returns {(runs: Run[], held: Data | string, query?: Record<string, string>) => Promise<Data | undefined>}
 */
export function dataSource(host, kind) {
  /** @type {{inputs: unknown[], data?: Promise<Data>}} */
  let last = { inputs: [] };
  let calls = 0;
  return async (runs, held, query = {}) => {
    const call = ++calls;
    const inputs = host.fetchJSON ? [JSON.stringify(query), ...runs] : [held];
    if (!sameItems(inputs, last.inputs)) {
      last = { inputs, data: host.fetchJSON?.(kind, { ...query, runs: runs.map((run) => run.id).join() }) ?? unpack(held) };
    }
    const data = await last.data?.catch((error) => {
      last = { inputs: [] };
      throw error;
    });
    return call === calls ? data : undefined;
  };
}

/**
 * @template Data
 * @param {Data | string} held gzipped JSON in base64, if it is a string
 * @returns {Promise<Data>}
 */
async function unpack(held) {
  if (typeof held !== "string") {
    return held;
  }
  const bytes = Uint8Array.from(atob(held), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
