// Positions as people type them.

/** @import {Route} from "./route.js" */
/** @import {Feed, Head, Page} from "./types.js" */
import { get } from "./api.js";

export const POSITION_HINT =
  "A position is a commit number, a UTC date or time such as 2026-01-31 09:00:00, earliest, head, head~N, asof:DATE or offset:N.";

/**
 * Rewrites a date, or a UTC time with no zone, as the API takes it.
 * @param {string} text
 */
function withZone(text) {
  const [, date, minute = "00:00", second, fraction] =
    /^(\d{4}-\d\d-\d\d)(?:[T\s]+(\d\d:\d\d)(:\d\d)?(\.\d+)?)?(?:\s*UTC)?$/i.exec(text) ?? [];
  if (!date) return text.replace(/\s+/, "T");
  // The console prints whole seconds, and the time that it prints for a commit should include that commit.
  return `${date}T${minute}${second ? second + (fraction ?? ".999999999") : ":00.0"}Z`;
}

/**
 * The head that a view's pages share. Without it, new commits would shift the pages under the reader.
 * @param {Route} route
 * @param {Feed} feed
 */
export function pinnedHead(route, feed) {
  const { head = "" } = route.params;
  return /^\d+$/.test(head) ? BigInt(head) : feed.head;
}

/**
 * Returns a position that new commits do not move: a time, or one that counts from the head, becomes a commit number.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} text
 */
export async function fixPosition(route, feed, text) {
  const head = pinnedHead(route, feed);
  const [fromHead, back = "0"] = /^head(?:~(\d+))?$/i.exec(text) ?? [];
  if (fromHead && BigInt(back) <= head) return String(head - BigInt(back));
  if (!/^(asof:)?\d{4}-\d\d-\d\d/i.test(text)) return text;
  const commit = await commitAt(route, feed, withZone(text));
  return String(commit < head ? commit : head);
}

/**
 * Is `fixPosition` for a position that names one state. The server refuses a time before the first commit.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} text
 */
export async function fixState(route, feed, text) {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return fixPosition(route, feed, text);
  const head = pinnedHead(route, feed);
  /** @type {Head} */
  const { commit } = await get(`feeds/${feed.name}/head`, { at: withZone(text) }, route.signal);
  return String(commit < head ? commit : head);
}

/**
 * Returns the last commit that lies wholly before a position.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} position as the API takes it
 */
export async function commitAt(route, feed, position) {
  if (/^\d+$/.test(position) && BigInt(position) <= feed.head) return BigInt(position);
  /** @type {Page} */
  const page = await get(`feeds/${feed.name}/records`, { from: position, to: position, limit: 1, payload: "false" }, route.signal);
  return page.commit;
}

/** @param {string} position @param {bigint} commit that the server found for it */
export function positionLabel(position, commit) {
  return position.startsWith("offset:") ? position.replace(":", " ") : `commit ${commit}`;
}
