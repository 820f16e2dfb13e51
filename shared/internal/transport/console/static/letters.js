// A subscription's dead letters, with their errors.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord, Page, Subscription} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { plural, visible } from "./format.js";
import { cursorPager } from "./pager.js";
import { recordColumns } from "./record-table.js";
import { empty, heading, link, table } from "./widgets.js";

const LISTED = 100;

/** Subscriptions may share a feed of letters, so finding this one's may take several pages of it. */
const MOST_PAGES = 20;

/** @param {Subscription} s @param {FeedRecord} record */
function isLetterOf(s, { headers = {} }) {
  const { "sealfeed-subscription": name, "sealfeed-feed": feed, "sealfeed-subscription-id": id = s.id } = headers;
  return name === s.name && feed === s.feed && id === s.id;
}

/** @param {Route} route */
export async function lettersView(route) {
  const path = `subscriptions/${route.parts[1]}`;
  /** @type {Subscription} */
  const s = await get(path, {}, route.signal);
  const title = heading("Dead letters", null, link(s.name, path));
  if (!s.dead_letters?.records) return [title, empty("None are left", "They have been sent again, or have left their feed.")];
  if (!s.dead_letters.feed) return [title, empty("Not allowed", "They are in a feed that this token may not see.")];
  /** @type {Feed} */
  const feed = await get(`feeds/${s.dead_letters.feed}`, {}, route.signal);
  const { letters, next } = await readLetters(route, s, feed);
  const columns = recordColumns(feed, "offset").filter(([name]) => name !== "Commit" && name !== "Version");
  columns.splice(2, 0, ["Error", "wrap", ({ headers }) => h("bdi", {}, visible(headers?.["sealfeed-error"] ?? ""))]);
  return [title, table("Dead letters", columns, letters), cursorPager(route, plural(letters.length, "letter"), next)];
}

/** @param {Route} route @param {Subscription} s @param {Feed} feed */
async function readLetters(route, s, feed) {
  const first = s.dead_letters?.first_offset ?? 0n;
  /** @type {{commits: {first_offset: bigint}[]}} */
  const { commits } = await get(`feeds/${feed.name}/log`, { from: feed.floor, limit: 1 }, route.signal);
  /** @type {FeedRecord[]} */
  const letters = [];
  /** @type {string | undefined} */
  let next = route.params.after ?? (commits.length > 0 && first > commits[0].first_offset ? `offset:${first}` : "earliest");
  for (let pages = 0; next && pages < MOST_PAGES && letters.length < LISTED; pages++) {
    /** @type {Page} */
    const page = await get(`feeds/${feed.name}/records`, { from: next, limit: LISTED }, route.signal);
    letters.push(...page.records.filter((record) => isLetterOf(s, record) && (record.offset ?? 0n) >= first));
    next = page.more ? page.end : undefined;
  }
  return { letters, next };
}
