// What all of a feed's views share: its name, figures and tabs.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, time, visible } from "./format.js";
import { orProblem } from "./problem.js";
import { href } from "./route.js";
import { badge, heading, link, stats, switcher } from "./widgets.js";

/** @typedef {(route: Route, feed: Feed) => Promise<Child>} FeedView */

const TABS = [
  { label: "Commits", tab: "" },
  { label: "Records", tab: "records" },
  { label: "Key history", tab: "history", needsKeys: true },
  { label: "Diff", tab: "diff", needsKeys: true },
  { label: "Streams", tab: "streams" },
  { label: "Subscriptions", tab: "subscriptions" },
];

/** @param {Feed} feed */
export function feedBadges(feed) {
  /** @param {string} name @param {Record<string, bigint>} [limits] */
  const policy = (name, limits = {}) => Object.entries(limits).map(([limit, n]) => badge(`${name}: ${limit} ${count(n)}`));
  return h("span", { class: "badges" },
    feed.last_error && badge("failing", "bad"),
    feed.keyed ? badge("keyed", "accent") : badge("not keyed"),
    feed.require_version && badge("versions required"),
    policy("retention", feed.retention),
    policy("compaction", feed.compaction),
    feed.hold_for_subscriptions && badge("held for subscriptions"));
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

/** @param {FeedView} view @returns {(route: Route) => Promise<Child>} the view under its feed's heading */
export function inFeed(view) {
  return async (route) => {
    const [, name, current = ""] = route.parts;
    /** @type {Feed} */
    const feed = await get(`feeds/${name}`, {}, route.signal);
    const tabs = TABS.filter(({ needsKeys }) => feed.keyed || !needsKeys)
      .map(({ label, tab }) => ({ label, href: href(tab ? `feeds/${name}/${tab}` : `feeds/${name}`), current: tab === current }));
    return [
      heading(name, feedBadges(feed), link("Feeds", "")),
      feedStats(feed),
      feed.last_error && h("p", { class: "notice bad" }, "Background work on this feed is failing: ", visible(feed.last_error)),
      switcher("tabs", "Views of this feed", tabs),
      await orProblem(route, view(route, feed)),
    ];
  };
}
