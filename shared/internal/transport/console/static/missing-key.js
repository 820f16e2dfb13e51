// What to say of a key that no commit has: whether an open load has it, and which keys may have been meant.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord, Page, Stream} from "./types.js" */
import { get, getAll, mapInLanes, unless } from "./api.js";
import { h } from "./dom.js";
import { keyLink } from "./record-table.js";
import { empty, link } from "./widgets.js";

/** An open stream has no index, so it is read through, but only for this many pages in all. */
const MOST_PAGES = 10;

/** @param {Route} route @param {Feed} feed @param {string} key */
export async function missingKey(route, feed, key) {
  const [{ stream, complete }, similar] = await Promise.all([searchOpenStreams(route, feed, key), similarKeys(route, feed, key)]);
  if (stream) {
    const where = link(`stream ${stream}`, `feeds/${feed.name}/streams/${stream}`);
    return empty("This key is only in an open load", ["It is in ", where, ", and joins the feed when that is sealed."]);
  }
  return empty(
    complete ? "No record has this key" : "No committed record has this key",
    ["Keys are compared byte for byte, so letter case and spaces count.", !complete && " The open loads are too large to search."],
    similar.length > 0 &&
      h(
        "p",
        { class: "similar" },
        "Similar keys: ",
        similar.map((each) => keyLink(feed, each)),
      ),
  );
}

/** @param {Route} route @param {Feed} feed @param {string} key @returns {Promise<{stream?: bigint, complete: boolean}>} */
async function searchOpenStreams(route, feed, key) {
  if (!feed.oldest_unsealed) return { complete: true };
  const path = `feeds/${feed.name}/streams`;
  /** @type {{items: Stream[]}} */
  const open = await getAll(path, { state: "open" }, route.signal);
  let pages = 0;
  for (const { stream } of open.items.filter(({ records }) => records > 0n)) {
    /** @type {Pick<Page, "records" | "end" | "more"> | undefined} */
    let page;
    do {
      if (++pages > MOST_PAGES) return { complete: false };
      page = await unless(
        get(`${path}/${stream}/records`, { from: page?.end, limit: 10_000, payload: "false" }, route.signal),
        "stream_aborted",
      );
      if (page?.records.some((record) => record.key === key)) return { stream, complete: true };
    } while (page?.more);
  }
  return { complete: true };
}

/**
 * Finds keys that start as this one does: as it is, without its outer spaces, in quotes, or as a composite key.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} key
 */
async function similarKeys(route, feed, key) {
  const parts = key
    .replace(/^\s*\[|\]\s*$/g, "")
    .split(",")
    .map((part) => part.trim().replace(/^"(.*)"$/s, "$1"));
  const prefixes = new Set([key, key.trim() || key, JSON.stringify(key), JSON.stringify(parts).slice(0, -1)]);
  /** @type {({records: FeedRecord[]} | undefined)[]} */
  const pages = await mapInLanes([...prefixes], (prefix) =>
    // A prefix may have grown too long for a key.
    unless(get(`feeds/${feed.name}/table`, { prefix, limit: 5, payload: "false" }, route.signal), "invalid_request"),
  );
  return [...new Set(pages.flatMap((page) => page?.records.map((record) => record.key ?? "") ?? []))];
}
