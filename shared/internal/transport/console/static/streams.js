// A feed's streams, and one stream's records, sealed or not.

/** @import {Route} from "./route.js" */
/** @import {Feed, Page, Stream} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { orProblem } from "./problem.js";
import { commitLink, recordColumns } from "./record-table.js";
import { modeChoices } from "./records.js";
import { badge, empty, link, pager, switcher, table } from "./widgets.js";

/** @type {Record<string, "accent" | "warn" | "good" | "bad">} */
const TONES = { open: "accent", sealing: "warn", sealed: "good", aborted: "bad" };

/** @param {Route} route @param {Feed} feed */
export async function streamsView(route, feed) {
  const { state = "open", after } = route.params;
  /** @type {{streams: Stream[], next?: string}} */
  const { streams, next } = await get(route.path, { state: state === "all" ? undefined : state, after, limit: 50 }, route.signal);
  const choices = [...Object.keys(TONES), "all"].map((each) => ({ label: each, href: route.with({ state: each }), current: each === state }));
  const none = next ? empty("None so far", "The server looked through some of the streams and found none. The next page looks further.")
    : empty(state === "all" ? "No streams" : `No ${state} streams`, "A stream holds appended records until it is sealed into a commit, or aborted.");
  return [
    h("div", { class: "toolbar" }, switcher("choices", "State", choices)),
    streams.length === 0 ? none : table("Streams", [
      ["Stream", "", (s) => h("strong", {}, link(String(s.stream), `${route.path}/${s.stream}`))],
      ["State", "", (s) => badge(s.state, TONES[s.state])],
      ["Kind", "grow", (s) => (s.auto ? "Auto: seals itself" : "Explicit: sealed by its producer")],
      ["Records", "number", (s) => count(s.records)],
      ["Size", "number", (s) => bytes(s.bytes)],
      ["Commit", "number", (s) => s.commit !== null && commitLink(feed, s.commit)],
    ], streams),
    pager(route, plural(streams.length, "stream"), next),
  ];
}

/** @param {Route} route @param {Feed} feed */
export async function streamView(route, feed) {
  /** @type {Stream} */
  const stream = await get(route.path, {}, route.signal);
  return [
    h("div", { class: "summary" }, h("h2", {}, `Stream ${stream.stream}`), badge(stream.state, TONES[stream.state]),
      `${plural(stream.records, "record")}, ${bytes(stream.bytes)}`,
      stream.commit !== null && commitLink(feed, stream.commit, `commit ${stream.commit}`)),
    h("div", { class: "toolbar" }, modeChoices(route, feed)),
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
    pager(route, plural(page.records.length, "record"), page.more ? page.end : undefined),
  ];
}
