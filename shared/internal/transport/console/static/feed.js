// What all of a feed's views share: its name, figures and tabs.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { adviseFirstRecord, serverInfo } from "./advice.js";
import { get, unless } from "./api.js";
import { arrivalNotices } from "./arrivals.js";
import { h } from "./dom.js";
import { erasureNotice } from "./erasures.js";
import { bytes, count, time, visible } from "./format.js";
import { pinnedHead } from "./position.js";
import { orProblem } from "./problem.js";
import { href } from "./route.js";
import { badge, empty, heading, link, notice, setTitle, stats, switcher } from "./widgets.js";

/** @typedef {(route: Route, feed: Feed) => Promise<Child>} FeedView */

/** @param {Feed} feed */
const isKeyed = (feed) => feed.keyed;

/** @type {{label: string, tab: string, suits?: (feed: Feed) => unknown}[]} */
const TABS = [
  { label: "Table", tab: "table", suits: isKeyed },
  { label: "Commits", tab: "commits" },
  { label: "Diff", tab: "diff", suits: isKeyed },
  { label: "Records", tab: "records" },
  { label: "Key history", tab: "history", suits: isKeyed },
  { label: "Schema", tab: "schema", suits: (feed) => feed.schema },
  { label: "Arrivals", tab: "arrivals", suits: (feed) => feed.expect_every_s || feed.last_refusal },
  { label: "Streams", tab: "streams" },
  { label: "Subscriptions", tab: "subscriptions" },
];

/** @param {Feed} feed @param {boolean} hasParent whether the feed that it was forked from is there to be seen */
export function feedBadges(feed, hasParent) {
  /** @param {string} name @param {Record<string, bigint>} [limits] */
  const policy = (name, limits = {}) => Object.entries(limits).map(([limit, n]) => badge(`${name}: ${limit} ${count(n)}`));
  const fork = feed.forked_from;
  return h(
    "span",
    { class: "badges" },
    feed.last_error && badge("failing", "bad"),
    feed.keyed ? badge("keyed", "accent") : badge("not keyed"),
    fork &&
      badge(["fork of ", hasParent ? link(fork.feed, `feeds/${fork.feed}`) : (fork.feed ?? "another feed"), ` at commit ${fork.commit}`]),
    feed.review && badge("reviewed"),
    feed.require_version && badge("versions required"),
    policy(feed.retention_compacts ? "history kept" : "retention", feed.retention),
    policy("compaction", feed.compaction),
    feed.hold_for_subscriptions && badge("held for subscriptions"),
  );
}

/** The API counts erased records until they leave the log, and which have left is not known. @param {Feed} feed */
export function recordCount({ records, erased, floor }) {
  if (!erased) return count(records);
  return floor === 0n && !erased.uncounted ? count(records - erased.records) : `at most ${count(records)}`;
}

/** @param {Feed} feed */
export function feedStats(feed) {
  return stats([
    ["Head commit", String(feed.head)],
    ["Records", recordCount(feed)],
    ["Size", bytes(feed.bytes)],
    ["Floor", String(feed.floor)],
    ["Oldest unsealed", feed.oldest_unsealed ? time(feed.oldest_unsealed) : "none"],
  ]);
}

/** Says what has left the feed's log, if anything has. @param {Feed} feed @param {string} [ifDropped] what a trim means for the view */
export function floorNotice({ floor, trimmed_through: trimmed = 0n }, ifDropped = "") {
  if (floor === 0n) return null;
  return notice(
    [
      trimmed > 0n && `Commits through ${trimmed} were dropped, with their records. `,
      floor > trimmed && `Commits through ${floor} were compacted to each key's winner. `,
      trimmed > 0n && ifDropped,
    ],
    "warn",
  );
}

/** @param {Route} route @param {Feed} feed that has no commits @param {string} title */
export async function emptyFeed(route, feed, title) {
  if (feed.oldest_unsealed) {
    return empty(title, [
      "Its first records are in ",
      link("an open stream", `feeds/${feed.name}/streams`),
      ", and are not published yet.",
    ]);
  }
  return empty(
    title,
    "Records become readable when their stream is sealed into a commit.",
    adviseFirstRecord(await serverInfo(route.signal), feed),
  );
}

/**
 * @param {FeedView} view
 * @returns {(route: Route) => Promise<Child>} the view under its feed's heading
 */
export function inFeed(view) {
  return async (route) => {
    const name = route.parts[1];
    /** @type {Feed} */
    const feed = await get(`feeds/${name}`, {}, route.signal);
    route.feed = feed;
    const offered = TABS.filter(({ suits }) => !suits || suits(feed));
    const current = route.parts[2] ?? offered[0].tab;
    if (!route.parts[2]) setTitle(offered[0].label, name);
    const tabs = offered.map(({ label, tab }) => ({ label, href: href(`feeds/${name}/${tab}`), current: tab === current }));
    const parent = feed.forked_from?.feed;
    const [content, parentsHead] = await Promise.all([
      orProblem(route, view(route, feed)),
      parent && unless(get(`feeds/${parent}/head`, {}, route.signal), "feed_not_found", "forbidden"),
    ]);
    return [
      heading(name, feedBadges(feed, Boolean(parentsHead)), link("Feeds", "")),
      feedStats(feed),
      feed.last_error && !feed.last_refusal && notice(["Background work on this feed is failing: ", visible(feed.last_error)], "bad"),
      arrivalNotices(feed),
      switcher("tabs", "Views of this feed", tabs),
      erasureNotice(feed),
      newerNotice(route, feed),
      [...route.remarks].map((remark) => h("p", { class: "hint remark" }, visible(remark))),
      content,
    ];
  };
}

/** A list keeps to the head that it had when its first page was turned. @param {Route} route @param {Feed} feed */
function newerNotice(route, feed) {
  const pinned = pinnedHead(route, feed);
  if (pinned >= feed.head) return null;
  const newest = h("a", { href: route.with({}) }, "Show the new data");
  return notice([`These pages keep to commit ${pinned}, and the head is now commit ${feed.head}. `, newest]);
}
