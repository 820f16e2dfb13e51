// Positions as people type them.

/** @import {Route} from "./route.js" */
/** @import {Feed, Head, Page} from "./types.js" */
import { get } from "./api.js";
import { parseTime } from "./times.js";

export const POSITION_HINT =
  "A position is a commit number, a date or a time such as 2026-01-31 09:00:00Z, today, yesterday, earliest, head, head~N, " +
  "asof:DATE or offset:N.";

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
  if (text.startsWith("asof:")) return fixState(route, feed, text);
  const time = parseTime(text);
  if (!time) return text;
  return settle(route, feed, text, await commitAt(route, feed, time.instant), `before ${time.shown}`);
}

/**
 * Is `fixPosition` for a position that names one state. The server refuses a time before the first commit.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} text
 * @returns {Promise<string>}
 */
export async function fixState(route, feed, text) {
  const time = text.startsWith("asof:") ? { instant: text, shown: `the business date ${text.slice("asof:".length)}` } : parseTime(text);
  if (!time) return fixPosition(route, feed, text);
  /** @type {Head} */
  const { commit } = await get(`feeds/${feed.name}/head`, { at: time.instant }, route.signal);
  return settle(route, feed, text, commit, `as of ${time.shown}`);
}

/**
 * Says which commit a time stands for, and returns that.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} text
 * @param {bigint} found
 * @param {string} meaning
 */
function settle(route, feed, text, found, meaning) {
  const head = pinnedHead(route, feed);
  const commit = found < head ? found : head;
  route.remarks.add(`${text} is commit ${commit}, the last ${meaning}.`);
  return String(commit);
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
