// A feed's streams, and one stream's records, sealed or not.

/** @import {Route} from "./route.js" */
/** @import {Feed, Page, Stream} from "./types.js" */
import { get } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { bytes, count, duration, plural } from "./format.js";
import { cursorPager } from "./pager.js";
import { orProblem } from "./problem.js";
import { commitLink, recordColumns } from "./record-table.js";
import { modeChoices } from "./records.js";
import { reviewView } from "./review.js";
import { badge, empty, link, switcher, table } from "./widgets.js";

/** @type {Record<string, "accent" | "warn" | "good" | "bad">} */
const TONES = { open: "accent", sealing: "warn", sealed: "good", aborted: "bad" };

/** @param {Stream} stream that is explicit and open */
function expiry({ expires }) {
  if (!expires) return "never expires";
  return age(expires) < 0 ? `expires in ${duration(-age(expires))}` : "has expired, and is about to be aborted";
}

/** @param {Stream} stream */
function kind(stream) {
  if (stream.held && stream.state === "open") return `A load that is held for review, and ${expiry(stream)}`;
  if (stream.state !== "open") return stream.auto ? "Auto" : "Explicit";
  const open = `open for ${duration(age(stream.opened))}`;
  return stream.auto ? `Auto: ${open}, and seals itself` : `Explicit: ${open}, and ${expiry(stream)}`;
}

/** @param {Route} route @param {Feed} feed */
export async function streamsView(route, feed) {
  const { state = "open", after } = route.params;
  /** @type {{streams: Stream[], next?: string}} */
  const { streams, next } = await get(route.path, { state: state === "all" ? undefined : state, after, limit: 50 }, route.signal);
  const choices = [...Object.keys(TONES), "all"].map((each) => ({
    label: each,
    href: route.with({ state: each }),
    current: each === state,
  }));
  const none = next
    ? empty("None so far", "The server looked through some of the streams and found none. The next page looks further.")
    : empty(
        state === "all" ? "No streams" : `No ${state} streams`,
        "A stream holds appended records until it is sealed into a commit, or aborted.",
      );
  return [
    h("div", { class: "toolbar" }, switcher("choices", "State", choices)),
    streams.length === 0
      ? none
      : table(
          "Streams",
          [
            ["Stream", "", (s) => h("strong", {}, link(String(s.stream), `${route.path}/${s.stream}`))],
            ["State", "", (s) => badge(s.state, TONES[s.state])],
            ["Kind", "grow minor", kind],
            ["Records", "number", (s) => count(s.records)],
            ["Size", "number minor", (s) => bytes(s.bytes)],
            ["Commit", "number", (s) => s.commit !== null && commitLink(feed, s.commit)],
          ],
          streams,
        ),
    cursorPager(route, plural(streams.length, "stream"), next),
  ];
}

/** @param {Route} route @param {Feed} feed */
export async function streamView(route, feed) {
  /** @type {Stream} */
  const stream = await get(route.path, {}, route.signal);
  return [
    h(
      "div",
      { class: "summary" },
      h("h2", {}, `Stream ${stream.stream}`),
      badge(stream.state, TONES[stream.state]),
      `${plural(stream.records, "record")}, ${bytes(stream.bytes)}. ${kind(stream)}.`,
      stream.commit !== null && commitLink(feed, stream.commit, `commit ${stream.commit}`),
    ),
    await (stream.held && stream.state === "open" ? reviewView(route, feed, stream, stream.held) : streamRecords(route, feed, stream)),
  ];
}

/** @param {Route} route @param {Feed} feed @param {Stream} stream */
async function streamRecords(route, feed, stream) {
  return [
    // What a stream changes is not known until it is sealed.
    stream.state !== "aborted" &&
      h("div", { class: "toolbar" }, modeChoices(route, feed.keyed, stream.state === "sealed" ? "" : "CHANGES")),
    await orProblem(route, streamPage(route, feed)),
  ];
}

/** @param {Route} route @param {Feed} feed */
async function streamPage(route, feed) {
  /** @type {Omit<Page, "head">} */
  const page = await get(`${route.path}/records`, { mode: route.params.mode, from: route.params.after, limit: 100 }, route.signal);
  const columns = recordColumns(feed, "seq").filter(([title]) => title !== "Commit");
  return [
    page.records.length > 0 ? table("Records", columns, page.records) : empty("No records", "This stream has none that this mode keeps."),
    cursorPager(route, plural(page.records.length, "record"), page.more ? page.end : undefined),
  ];
}
