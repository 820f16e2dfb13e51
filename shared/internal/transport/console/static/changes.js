// Reads a diff, and works out which cells changed.

/** @import {Params, Route} from "./route.js" */
/** @import {Change, Diff, Feed, KeyValue} from "./types.js" */
import { get } from "./api.js";
import { cellsOf } from "./cells.js";

/** @typedef {{column: string, before?: string, after?: string}} ChangedCell */

/** @param {Route} route @param {Feed} feed @param {Params} query @returns {Promise<Diff>} a page with every payload */
export async function readDiff(route, feed, query) {
  /** @type {Diff} */
  const diff = await get(`feeds/${feed.name}/diff`, { ...query, values: "true" }, route.signal);
  /** @param {KeyValue} [side] */
  const fill = async (side) => side && Object.assign(side, await get(`feeds/${feed.name}/records/${side.offset}`, {}, route.signal));
  for (const { before, after } of diff.updated.filter((change) => change.omitted)) await Promise.all([fill(before), fill(after)]);
  return diff;
}

/** @param {Change} change @returns {ChangedCell[]} none unless both sides are JSON objects */
export function changedCells(change) {
  const [before, after] = [cellsOf(change.before), cellsOf(change.after)];
  if (!before || !after) return [];
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((column) => ({ column, before: before.get(column), after: after.get(column) }))
    .filter((cell) => cell.before !== cell.after);
}

/** The counts of a diff's pages, from its first. */
export class Tally {
  added = 0;
  updated = 0;
  deleted = 0;
  /** How many keys changed in each column. @type {Map<string, number>} */
  columns = new Map();
  /** Where the pages that are not yet counted start. @type {string | undefined} */
  next;

  /** @param {Diff} page */
  add(page) {
    this.added += page.added.length;
    this.updated += page.updated.length;
    this.deleted += page.deleted.length;
    for (const { column } of page.updated.flatMap(changedCells)) this.columns.set(column, (this.columns.get(column) ?? 0) + 1);
    this.next = page.next;
    return this;
  }
}
