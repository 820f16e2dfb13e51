// Subscriptions: how far behind each is, and who is reading it.

/** @import {Route} from "./route.js" */
/** @import {Feed, Subscription} from "./types.js" */
import { get } from "./api.js";
import { h, svg } from "./dom.js";
import { count, plural, time, visible } from "./format.js";
import { currentToken } from "./token.js";
import { badge, empty, heading, link, pager, stats, table } from "./widgets.js";

const SEGMENTS = 128;

/** @param {Subscription} subscription */
function stateBadge({ truncated, backlog }) {
  return truncated ? badge("truncated", "bad") : backlog > 0n ? badge("behind", "warn") : badge("caught up", "good");
}

/** @param {Subscription} s */
function backlogText(s) {
  return `${s.backlog_is_bound ? "at most " : ""}${count(s.backlog)}`;
}

/** @param {Route} route */
export async function allSubscriptionsView(route) {
  return [heading("Subscriptions"), await subscriptionsView(route)];
}

/** @param {Route} route @param {Feed} [feed] */
export async function subscriptionsView(route, feed) {
  const { after } = route.params;
  /** @type {{subscriptions: Subscription[], next?: string}} */
  const { subscriptions, next } = await get("subscriptions", { feed: feed?.name, after, limit: 50 }, route.signal);
  if (subscriptions.length === 0 && !next && !after) {
    const unseen = currentToken() && "A token sees only those on feeds that it may consume. ";
    return empty(unseen ? "No subscriptions that this token can see" : "No subscriptions",
      [unseen, "A subscription is a saved position in a feed. The first read makes it:"],
      `sealfeed subscribe etl --feed ${feed?.name ?? "orders"}`);
  }
  return [
    table("Subscriptions", [
      ["Name", "", (s) => h("strong", {}, link(s.name, `subscriptions/${s.name}`))],
      ["Feed", "", (s) => link(s.feed, `feeds/${s.feed}`)],
      ["State", "", stateBadge],
      ["Members", "grow", (s) => s.members.map((member) => member.id).join(", ") || h("span", { class: "quiet" }, "none")],
      ["Backlog", "number", backlogText],
      ["At commit", "number", (s) => String(s.commit)],
      ["Next offset", "number", (s) => String(s.next_offset)],
    ], subscriptions),
    pager(route, plural(subscriptions.length, "subscription"), next),
  ];
}

/** @param {Route} route */
export async function subscriptionView(route) {
  /** @type {Subscription} */
  const s = await get(route.path, {}, route.signal);
  const properties = Object.entries(s.properties);
  return [
    heading(s.name, stateBadge(s), link("Subscriptions", "subscriptions")),
    stats([
      ["Feed", link(s.feed, `feeds/${s.feed}`)],
      ["Backlog", backlogText(s)],
      ["At commit", String(s.commit)],
      ["Next offset", String(s.next_offset)],
      ["Acknowledged singly", count(s.acked)],
    ]),
    s.truncated && empty("The feed's floor has passed this subscription",
      "Records that it had not read were dropped or compacted, so its reads fail until it is moved. To go on with all that is kept:",
      `sealfeed subscription seek ${s.name} earliest`),
    h("h2", {}, "Members"),
    s.members.length === 0 ? h("p", { class: "notice" }, "No member holds a lease. Consumers that read without joining the group do not show here.")
      : table("Members", [
        ["Member", "", (member) => h("strong", {}, member.id)],
        ["Segments", "key", (member) => member.segments || "none yet"],
        ["Share", "grow", (member) => strip(member.segments)],
        ["Lease ends (UTC)", "quiet", (member) => time(member.expires)],
      ], s.members),
    h("h2", {}, "Positions"),
    table("Positions", [
      ["Segments", "key", (position) => position.segments],
      ["Share", "grow", (position) => strip(position.segments)],
      ["Next offset", "number", (position) => link(String(position.next_offset), `feeds/${s.feed}/records`, { from: `offset:${position.next_offset}` })],
    ], s.segments),
    properties.length > 0 && [h("h2", {}, "Properties"), table("Properties", [
      ["Name", "key", ([name]) => h("bdi", {}, visible(name))],
      ["Value", "grow", ([, value]) => h("bdi", { class: "code whole" }, visible(value))],
    ], properties)],
  ];
}

/** Draws some segments among all. @param {string} segments as inclusive ranges, such as "0-15,64-79" */
function strip(segments) {
  const ranges = segments.split(",").filter(Boolean).map((range) => range.split("-").map(Number));
  return svg("svg", { class: "strip", viewBox: `0 0 ${SEGMENTS} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ranges.map(([first, last = first]) => svg("rect", { x: first, width: last - first + 1, height: 1 })));
}
