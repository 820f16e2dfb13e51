// What all of a feed's views share: its name, figures and tabs.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { adviseFirstRecord, serverInfo } from "./advice.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, time, visible } from "./format.js";
import { orProblem } from "./problem.js";
import { href } from "./route.js";
import { badge, empty, heading, link, notice, setTitle, stats, switcher } from "./widgets.js";

/** @typedef {(route: Route, feed: Feed) => Promise<Child>} FeedView */

const TABS = [
  { label: "Table", tab: "table", needsKeys: true },
  { label: "Commits", tab: "commits" },
  { label: "Diff", tab: "diff", needsKeys: true },
  { label: "Records", tab: "records" },
  { label: "Key history", tab: "history", needsKeys: true },
  { label: "Streams", tab: "streams" },
  { label: "Subscriptions", tab: "subscriptions" },
];

/** @param {Feed} feed */
export function feedBadges(feed) {
  /** @param {string} name @param {Record<string, bigint>} [limits] */
  const policy = (name, limits = {}) => Object.entries(limits).map(([limit, n]) => badge(`${name}: ${limit} ${count(n)}`));
  const fork = feed.forked_from;
  return h(
    "span",
    { class: "badges" },
    feed.last_error && badge("failing", "bad"),
    feed.keyed ? badge("keyed", "accent") : badge("not keyed"),
    fork && badge(["fork of ", fork.feed ? link(fork.feed, `feeds/${fork.feed}`) : "another feed", ` at commit ${fork.commit}`]),
    feed.require_version && badge("versions required"),
    policy(feed.retention_compacts ? "history kept" : "retention", feed.retention),
    policy("compaction", feed.compaction),
    feed.hold_for_subscriptions && badge("held for subscriptions"),
  );
}

/** @param {Feed} feed */
export function feedStats(feed) {
  return stats([
    ["Head commit", String(feed.head)],
    ["Records", count(feed.records)],
    ["Size", bytes(feed.bytes)],
    ["Floor", String(feed.floor)],
    ["Oldest unsealed (UTC)", feed.oldest_unsealed ? time(feed.oldest_unsealed) : "none"],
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
    const offered = TABS.filter(({ needsKeys }) => feed.keyed || !needsKeys);
    const current = route.parts[2] ?? offered[0].tab;
    if (!route.parts[2]) setTitle(offered[0].label, name);
    const tabs = offered.map(({ label, tab }) => ({ label, href: href(`feeds/${name}/${tab}`), current: tab === current }));
    return [
      heading(name, feedBadges(feed), link("Feeds", "")),
      feedStats(feed),
      feed.last_error && notice(["Background work on this feed is failing: ", visible(feed.last_error)], "bad"),
      switcher("tabs", "Views of this feed", tabs),
      await orProblem(route, view(route, feed)),
    ];
  };
}
