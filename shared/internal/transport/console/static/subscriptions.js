// The list of subscriptions, of all feeds or of one.

/** @import {List} from "./list.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed, Subscription} from "./types.js" */
import { adviseFirstSubscription, serverInfo } from "./advice.js";
import { getAll } from "./api.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { sortedList } from "./list.js";
import { backlogText, segmentsText, slowestSegments, stateBadges } from "./subscription.js";
import { empty, heading, link } from "./widgets.js";

/** @type {List<Subscription>} */
const SUBSCRIPTIONS = {
  label: "Subscriptions",
  noun: "subscription",
  columns: [
    ["Name", "wrap", (s) => h("strong", {}, link(s.name, `subscriptions/${s.name}`))],
    ["Feed", "wrap minor", (s) => link(s.feed, `feeds/${s.feed}`)],
    ["State", "", stateBadges],
    ["Backlog", "number", backlogCell],
    ["Lag", "number minor", (s) => duration(s.lag_s)],
    ["Members", "number minor", (s) => (s.members.length > 0 ? link(count(s.members.length), `subscriptions/${s.name}`) : "0")],
    ["At commit", "number minor", (s) => String(s.commit)],
  ],
  searched: (s) => `${s.name} ${s.feed}`,
  sorts: {
    Name: (s) => s.name,
    Feed: (s) => s.feed,
    Backlog: (s) => s.backlog,
    Lag: (s) => (s.truncated ? Infinity : s.lag_s),
    Members: (s) => s.members.length,
  },
  sort: "-Lag",
};

/** @param {Subscription} s */
function backlogCell(s) {
  return [backlogText(s), s.segments.length > 1 && h("small", {}, `slowest: ${segmentsText(slowestSegments(s))}`)];
}

/** @param {Route} route */
export async function allSubscriptionsView(route) {
  return [heading("Subscriptions"), await subscriptionsView(route)];
}

/** @param {Route} route @param {Feed} [feed] */
export async function subscriptionsView(route, feed) {
  /** @type {{items: Subscription[], complete: boolean}} */
  const subscriptions = await getAll("subscriptions", { feed: feed?.name }, route.signal);
  if (subscriptions.items.length > 0) return sortedList(route, SUBSCRIPTIONS, subscriptions);

  const info = await serverInfo(route.signal);
  /** @type {{items: Feed[]}} */
  const feeds = feed ? { items: [feed] } : await getAll("feeds", {}, route.signal);
  return empty(
    info.access ? "No subscriptions that this token can see" : "No subscriptions",
    ["A subscription is a saved position in a feed.", info.access && " A token sees only those on feeds that it may consume."],
    adviseFirstSubscription(info, feeds.items),
  );
}
