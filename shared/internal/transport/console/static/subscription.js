// One subscription: how far behind it is, what is wrong with it, and who is reading it.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Tone} from "./widgets.js" */
/** @import {DeadLetters, Head, Info, Member, Page, Subscription} from "./types.js" */
import { advise, allows, feedLink, serverInfo } from "./advice.js";
import { get, unless } from "./api.js";
import { age } from "./clock.js";
import { h, svg } from "./dom.js";
import { count, duration, plural, time, visible } from "./format.js";
import { badge, empty, heading, link, notice, stats, table } from "./widgets.js";

const SEGMENTS = 128;

/** A healthy consumer of a busy feed is always a few seconds behind. */
const LAGGING_SECONDS = 60n;

/** The states, from the worst. @type {Record<string, Tone>} */
export const STATES = {
  "truncated": "bad",
  "webhook retrying": "bad",
  "webhook paused": "warn",
  "dead letters": "warn",
  "redriving": "warn",
  "lagging": "warn",
  "behind": "",
  "caught up": "good",
  "webhook": "accent",
};

/** @param {Subscription} s @returns {string[]} those of STATES that it is in */
export function statesOf({ truncated, backlog, lag_s, advanced_at, push, dead_letters }) {
  const behind = lag_s >= LAGGING_SECONDS || !advanced_at ? "lagging" : "behind";
  const progress = backlog > 0n ? behind : !push?.redriving && "caught up";
  return [
    truncated ? "truncated" : progress,
    push?.redriving && "redriving",
    push && (push.state === "active" ? "webhook" : `webhook ${push.state}`),
    Boolean(dead_letters?.records) && "dead letters",
  ].filter((state) => typeof state === "string");
}

/** @param {Subscription} s */
export function stateBadges(s) {
  const drawn = statesOf(s).map((state) =>
    badge(state === "redriving" ? `${count(s.push?.waiting ?? 0)} waiting to be sent again` : state, STATES[state]),
  );
  return h("span", { class: "badges" }, drawn);
}

/**
 * A member moves past a commit that has nothing for it only when its poll ends. Until then the group has a backlog, but no work.
 * @param {Route} route
 * @param {Subscription} s
 * @returns {Promise<Subscription>} without such a backlog
 */
export async function withoutIdleBacklog(route, s) {
  if (s.members.length === 0 || !s.backlog_is_bound || s.truncated || s.lag_s >= LAGGING_SECONDS) return s;
  /** @type {Page | undefined} */
  const page = await unless(
    get(`subscriptions/${s.name}/records`, { limit: 1, payload: "false" }, route.signal),
    "subscription_not_found",
    "commit_truncated",
  );
  return page && page.records.length === 0 && !page.more ? { ...s, backlog: 0n, lag_s: 0n, backlog_is_bound: false } : s;
}

/** @param {Subscription} s */
export function backlogText(s) {
  return `${s.backlog_is_bound ? "at most " : ""}${count(s.backlog)}`;
}

/** @param {Subscription} s */
export function slowestSegments(s) {
  return s.segments.filter((position) => position.next_offset === s.next_offset);
}

/** @param {Subscription["segments"]} positions */
export function segmentsText(positions) {
  const ranges = rangesText(positions.map((position) => position.segments).join(","));
  return `${/\D/.test(ranges) ? "segments" : "segment"} ${ranges}`;
}

/** @param {string} ranges as the API writes them, such as "0-15,41-41" */
function rangesText(ranges) {
  return ranges.replace(/\b(\d+)-\1\b/g, "$1").replaceAll(",", ", ");
}

/** @param {Info} info @param {Subscription} s @param {DeadLetters} dead @returns {Child} */
function deadLettersText(info, s, { feed, records, last_at }) {
  const letters = plural(records, "record");
  const what = feed && allows(info, "read", feed) ? link(letters, `subscriptions/${s.name}/letters`) : letters;
  return [what, ` set aside in ${feed ?? "another feed"}, the last at `, time(last_at), "."];
}

/** @param {Route} route */
export async function subscriptionView(route) {
  const s = await withoutIdleBacklog(route, await get(route.path, {}, route.signal));
  /** @type {[Info, Head | undefined, {url: string} | undefined]} */
  const [info, head, push] = await Promise.all([
    serverInfo(route.signal),
    unless(get(`feeds/${s.feed}/head`, {}, route.signal), "forbidden"),
    s.push && unless(get(`${route.path}/push`, {}, route.signal), "forbidden", "push_not_found"),
  ]);
  const properties = Object.entries(s.properties);
  return [
    heading(s.name, stateBadges(s), link("Subscriptions", "subscriptions")),
    stats([
      ["Backlog", backlogText(s)],
      ["Lag", duration(s.lag_s)],
      ["Feed", feedLink(info, s.feed)],
      ["At commit", String(s.commit)],
      ["Acknowledged singly", count(s.acked)],
      ["Last advanced", s.advanced_at ? time(s.advanced_at) : "never"],
    ]),
    troubles(info, s, push && new URL(push.url).host),
    s.backlog_is_bound && !s.truncated && boundNotice(s, head),
    h("h2", {}, "Positions"),
    positions(s, head !== undefined),
    h("h2", {}, plural(s.members.length, "member")),
    members(s),
    properties.length > 0 && [
      h("h2", {}, "Properties"),
      table(
        "Properties",
        [
          ["Name", "wrap", ([name]) => h("bdi", {}, visible(name))],
          ["Value", "grow", ([, value]) => h("bdi", { class: "code whole" }, visible(value))],
        ],
        properties,
      ),
    ],
  ];
}

/** @param {Info} info @param {Subscription} s @param {string} [host] the rest of a webhook's URL may be a secret @returns {Child} */
function pushTrouble(info, { push, feed, name }, host) {
  if (!push || push.state === "active") return null;
  /** @param {string} goal */
  const resume = (goal) => advise(info, { goal, scope: "admin", feed, commands: [`subscription push ${name} --resume`] });
  const webhook = host ? `Its webhook at ${host}` : "Its webhook";
  if (!push.last_error) {
    return empty(
      `${webhook} is paused`,
      "A restore pauses it. Resuming makes a new secret, which the receiver needs.",
      resume("resume it"),
    );
  }
  const next = push.next_attempt ? ["The next is at ", time(push.next_attempt), "."] : "It is paused.";
  const failure = [`${plural(push.attempts, "attempt")} failed: `, visible(push.last_error), ". ", next];
  return empty(`${webhook} is failing`, failure, resume("try again now"));
}

/** @param {Info} info @param {Subscription} s @param {string} [host] of its webhook @returns {Child} */
function troubles(info, s, host) {
  const { feed, name, dead_letters: dead } = s;
  return [
    s.truncated &&
      empty(
        "The feed's floor has passed this subscription",
        "Records that it had not read were dropped or compacted, so its reads fail until it is moved.",
        advise(info, { goal: "go on with all that is kept", scope: "consume", feed, commands: [`subscription seek ${name} earliest`] }),
      ),
    pushTrouble(info, s, host),
    dead &&
      dead.records > 0n &&
      empty(
        "It has dead letters",
        deadLettersText(info, s, dead),
        s.push && dead.feed && advise(info, { goal: "send them again", scope: "admin", feed, commands: [`subscription redrive ${name}`] }),
      ),
  ];
}

/** @param {Subscription} s @param {Head} [head] unless the token may not read the feed */
function boundNotice(s, head) {
  if (s.segments.length === 1) return notice("The backlog is an upper bound, because records ahead of it were compacted or dropped.");
  const behind = head ? s.segments.filter((position) => position.next_offset < head.next_offset) : slowestSegments(s);
  return notice(
    `The backlog is an upper bound, counted from the slowest position as if every segment were there. ${
      head ? "Behind" : "Furthest behind"
    }: ${segmentsText(behind)}.`,
  );
}

/** @param {Subscription} s @param {boolean} mayRead the feed */
function positions(s, mayRead) {
  /** @param {bigint} offset */
  const offsetLink = (offset) =>
    s.truncated || !mayRead ? String(offset) : link(String(offset), `feeds/${s.feed}/records`, { from: `offset:${offset}` });
  return table(
    "Positions",
    [
      ["Segments", "wrap", (position) => rangesText(position.segments)],
      ["Share", "grow minor", (position) => strip(position.segments)],
      ["Next offset", "number", (position) => offsetLink(position.next_offset)],
    ],
    s.segments.toSorted((a, b) => Number(a.next_offset - b.next_offset)),
  );
}

/** @param {Subscription} s */
function members(s) {
  if (s.members.length === 0) return notice("No member holds a lease. Consumers that read without joining the group do not show here.");
  const slowest = s.backlog > 0n && s.segments.length > 1 ? slowestSegments(s).flatMap((position) => rangesOf(position.segments)) : [];
  /** @param {Member} member */
  const holdsStuck = (member) => rangesOf(member.segments).some(([first, last]) => slowest.some(([a, b]) => first <= b && a <= last));
  return table(
    "Members",
    [
      ["Member", "wrap", (member) => [h("strong", {}, member.id), holdsStuck(member) && badge("holds the slowest", "warn")]],
      ["Segments", "wrap", (member) => rangesText(member.segments) || "none yet"],
      ["Share", "grow minor", (member) => strip(member.segments)],
      ["Last seen", "", lastSeen],
      ["Lease ends", "quiet minor", (member) => time(member.expires)],
    ],
    s.members,
  );
}

/** A member that is alive renews its lease by the time that half of it has passed. @param {Member} member */
function lastSeen({ seen_at, expires }) {
  const text = `${duration(age(seen_at))} ago`;
  return age(seen_at) > 0.6 * (age(seen_at) - age(expires)) ? badge(`${text}: overdue`, "warn") : text;
}

/** @param {string} segments as inclusive ranges, such as "0-15,64-79" */
function rangesOf(segments) {
  return [...segments.matchAll(/(\d+)(?:-(\d+))?/g)].map(([, first, last = first]) => [Number(first), Number(last)]);
}

/** Draws some segments among all. @param {string} segments */
function strip(segments) {
  return svg(
    "svg",
    { class: "strip", viewBox: `0 0 ${SEGMENTS} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    rangesOf(segments).map(([first, last]) => svg("rect", { x: first, width: last - first + 1, height: 1 })),
  );
}
