// One subscription: how far behind it is, what is wrong with it, and who is reading it.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {DeadLetters, Head, Info, Subscription} from "./types.js" */
import { advise, serverInfo } from "./advice.js";
import { get, unless } from "./api.js";
import { h, svg } from "./dom.js";
import { count, duration, plural, time, visible } from "./format.js";
import { badge, empty, heading, link, notice, stats, table } from "./widgets.js";

const SEGMENTS = 128;

/** A healthy consumer of a busy feed is always a few seconds behind. */
const LAGGING_SECONDS = 60n;

/** @param {Subscription} s */
export function isLagging(s) {
  return s.backlog > 0n && (s.lag_s >= LAGGING_SECONDS || !s.advanced_at);
}

/** @param {Subscription} s */
export function stateBadges(s) {
  const progress = isLagging(s) ? badge("lagging", "warn") : s.backlog > 0n ? badge("behind") : badge("caught up", "good");
  return h(
    "span",
    { class: "badges" },
    s.truncated ? badge("truncated", "bad") : progress,
    s.push && (s.push.state === "active" ? badge("webhook", "accent") : badge(`webhook ${s.push.state}`, "bad")),
    Boolean(s.dead_letters?.records) && badge("dead letters", "warn"),
  );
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

/** @param {Subscription} s @returns {Child} */
export function pushFailure({ push }) {
  if (!push || push.state === "active") return null;
  if (!push.last_error) return "It is paused, as a webhook is after a restore.";
  const next = push.next_attempt ? ["The next is at ", time(push.next_attempt), " UTC."] : "It is paused.";
  return [`${plural(push.attempts, "attempt")} failed: `, visible(push.last_error), ". ", next];
}

/** @param {DeadLetters} dead @returns {Child} */
export function deadLettersText({ feed, records, last_at }) {
  const where = feed ? link(feed, `feeds/${feed}/records`) : "another feed";
  return [`${plural(records, "record")} set aside in `, where, ", the last at ", time(last_at), " UTC."];
}

/** @param {Route} route */
export async function subscriptionView(route) {
  /** @type {Subscription} */
  const s = await get(route.path, {}, route.signal);
  /** @type {[Info, Head | undefined]} */
  const [info, head] = await Promise.all([serverInfo(route.signal), unless(get(`feeds/${s.feed}/head`, {}, route.signal), "forbidden")]);
  const properties = Object.entries(s.properties);
  return [
    heading(s.name, stateBadges(s), link("Subscriptions", "subscriptions")),
    stats([
      ["Backlog", backlogText(s)],
      ["Lag", duration(s.lag_s)],
      ["Feed", link(s.feed, `feeds/${s.feed}`)],
      ["At commit", String(s.commit)],
      ["Acknowledged singly", count(s.acked)],
      ["Last advanced (UTC)", s.advanced_at ? time(s.advanced_at) : "never"],
    ]),
    troubles(info, s),
    s.backlog_is_bound && !s.truncated && boundNotice(s, head),
    h("h2", {}, "Positions"),
    positions(s),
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

/** @param {Info} info @param {Subscription} s @returns {Child} */
function troubles(info, s) {
  const { feed, name } = s;
  const failure = pushFailure(s);
  return [
    s.truncated &&
      empty(
        "The feed's floor has passed this subscription",
        "Records that it had not read were dropped or compacted, so its reads fail until it is moved.",
        advise(info, { goal: "go on with all that is kept", scope: "consume", feed, commands: [`subscription seek ${name} earliest`] }),
      ),
    failure &&
      empty(
        "Its webhook is failing",
        failure,
        advise(info, { goal: "try again now", scope: "admin", feed, commands: [`subscription push ${name} --resume`] }),
      ),
    s.dead_letters &&
      s.dead_letters.records > 0n &&
      empty(
        "It has dead letters",
        deadLettersText(s.dead_letters),
        s.push && advise(info, { goal: "send them again", scope: "admin", feed, commands: [`subscription redrive ${name}`] }),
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

/** @param {Subscription} s */
function positions(s) {
  /** @param {bigint} offset */
  const offsetLink = (offset) =>
    s.truncated ? String(offset) : link(String(offset), `feeds/${s.feed}/records`, { from: `offset:${offset}` });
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
  return table(
    "Members",
    [
      ["Member", "wrap", (member) => h("strong", {}, member.id)],
      ["Segments", "wrap", (member) => rangesText(member.segments) || "none yet"],
      ["Share", "grow minor", (member) => strip(member.segments)],
      ["Lease ends (UTC)", "quiet minor", (member) => time(member.expires)],
    ],
    s.members,
  );
}

/** Draws some segments among all. @param {string} segments as inclusive ranges, such as "0-15,64-79" */
function strip(segments) {
  const ranges = segments
    .split(",")
    .filter(Boolean)
    .map((range) => range.split("-").map(Number));
  return svg(
    "svg",
    { class: "strip", viewBox: `0 0 ${SEGMENTS} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ranges.map(([first, last = first]) => svg("rect", { x: first, width: last - first + 1, height: 1 })),
  );
}
