// The list of subscriptions, of all feeds or of one.

/** @import {List} from "./list.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed, Info, Subscription} from "./types.js" */
import { adviseFirstSubscription, feedLink, serverInfo } from "./advice.js";
import { getAll, mapInLanes } from "./api.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { sortedList } from "./list.js";
import { backlogText, STATES, segmentsText, slowestSegments, stateBadges, statesOf, withoutIdleBacklog } from "./subscription.js";
import { empty, heading, link, switcher } from "./widgets.js";

const WORST_FIRST = Object.keys(STATES);

/** @param {Info} info @returns {List<Subscription>} */
const subscriptionList = (info) => ({
  label: "Subscriptions",
  noun: "subscription",
  columns: [
    ["Name", "wrap", (s) => h("strong", {}, link(s.name, `subscriptions/${s.name}`))],
    ["Feed", "wrap minor", (s) => feedLink(info, s.feed)],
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
    State: (s) => Math.min(...statesOf(s).map((state) => WORST_FIRST.indexOf(state))),
    Backlog: (s) => s.backlog,
    Lag: (s) => (s.truncated ? Infinity : s.lag_s),
    Members: (s) => s.members.length,
  },
  sort: "-Lag",
});

/** @param {Subscription} s */
function backlogCell(s) {
  return [backlogText(s), s.segments.length > 1 && h("small", {}, `slowest: ${segmentsText(slowestSegments(s))}`)];
}

/** @param {Route} route @param {Subscription[]} subscriptions */
function stateChoices(route, subscriptions) {
  const byState = Map.groupBy(subscriptions.flatMap(statesOf), (state) => state);
  const choices = WORST_FIRST.filter((state) => byState.has(state)).map((state) => ({
    label: `${count(byState.get(state)?.length ?? 0)} ${state}`,
    href: route.with({ state }),
    current: state === route.params.state,
  }));
  const all = { label: "all", href: route.with({ state: undefined }), current: !route.params.state };
  return h("div", { class: "toolbar" }, switcher("choices", "State", [all, ...choices]));
}

/** @param {Route} route */
export async function allSubscriptionsView(route) {
  return [heading("Subscriptions"), await subscriptionsView(route)];
}

/** @param {Route} route @param {Feed} [feed] */
export async function subscriptionsView(route, feed) {
  /** @type {{items: Subscription[], complete: boolean}} */
  const subscriptions = await getAll("subscriptions", { feed: feed?.name }, route.signal);
  const info = await serverInfo(route.signal);
  if (subscriptions.items.length > 0) {
    const all = await mapInLanes(subscriptions.items, (s) => withoutIdleBacklog(route, s));
    const { state } = route.params;
    const items = state ? all.filter((s) => statesOf(s).includes(state)) : all;
    return [stateChoices(route, all), sortedList(route, subscriptionList(info), { items, complete: subscriptions.complete })];
  }

  /** @type {{items: Feed[]}} */
  const feeds = feed ? { items: [feed] } : await getAll("feeds", {}, route.signal);
  return empty(
    info.access ? "No subscriptions that this token can see" : "No subscriptions",
    ["A subscription is a saved position in a feed.", info.access && " A token sees only those on feeds that it may consume."],
    adviseFirstSubscription(info, feeds.items),
  );
}
