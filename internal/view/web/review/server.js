// The review's server, and what it sends.

/** @import { Chart } from "../core/plot.js" */

/** @typedef {"waiting" | "draft" | "approved" | "excluded" | "unreadable"} Status */
/**
 * @typedef {object} Photo
 * @property {string} name
 * @property {string} hash
 * @property {Status} status
 * @property {string} caption
 * @property {number} revision
 * @property {string} [prompt]
 * @property {boolean} [own]
 * @property {string} [draft]
 * @property {string} [model]
 * @property {number} [confidence]
 * @property {boolean} [held_out]
 * @property {string[]} [broken]
 * @property {string} [twin]
 * @property {string} [fault]
 */
/** @typedef {{photo: Photo, status: Status, caption: string}} Decision */
/** @typedef {Record<"photos" | "approved" | "excluded" | "drafts" | "waiting" | "unreadable" | "held_out" | "outdated", number>} Counts */
/**
 * @typedef {object} State
 * @property {string} folder
 * @property {Counts} counts
 * @property {Photo[] | null} queue
 * @property {{number: number, model: string}} round
 * @property {string[] | null} rules
 * @property {boolean} scanning
 * @property {boolean} training
 * @property {boolean} comparing
 * @property {string} activity
 * @property {string} draftFault
 * @property {string} roundFault
 */
/**
 * @typedef {object} Progress
 * @property {Chart<object> | null} curve
 * @property {Chart<object> | null} efforts
 * @property {string[][] | null} effortTable
 * @property {string[][] | null} comparisonTable
 * @property {{photos: number, summary: string, caveat?: string} | null} comparison
 */
/** @typedef {{status: string, folder: string, text: string, limit: number}} Filter */
/**
 * @typedef {object} Calls each one's argument and result
 * @property {[null, State]} state
 * @property {[string, Photo]} photo
 * @property {[Filter, {photos: Photo[] | null, total: number, folders: string[] | null}]} photos
 * @property {[Decision[], {photos: Photo[], state: State}]} decide
 * @property {[string, State]} skip
 * @property {[string, string[] | null]} check
 * @property {[string, string[] | null]} alternatives
 * @property {[null, Progress]} progress
 * @property {[null, object]} train
 * @property {[null, object]} stop
 * @property {[null, object]} compare
 * @property {[boolean, {sidecars: number, kept: number}]} sidecars
 */

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 */
export function address(path, query) {
  return `${location.origin}${path}?${new URLSearchParams({ ...query, token: new URLSearchParams(location.search).get("token") ?? "" })}`;
}

/**
 * @param {Photo} photo
 * @param {"large" | "small"} size
 */
export function pictureOf(photo, size) {
  return address("/image", { name: photo.name, size, version: photo.hash.slice(0, 12) });
}

/** A photo was decided elsewhere since this page showed it. */
export class Conflict extends Error {}

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} argument
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, argument) {
  const response = await fetch(address(`/api/${name}`), { method: "POST", body: JSON.stringify(argument), referrerPolicy: "same-origin" }).catch(() => {
    throw new Error("caplab review is not running. Start it again, and open the address that it prints. Nothing is lost.");
  });
  if (!response.ok) {
    throw new (response.status === 409 ? Conflict : Error)((await response.text()).trim());
  }
  return response.json();
}
