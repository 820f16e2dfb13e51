// A range of a feed's records in any mode, and one record by itself.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord, Page} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { emptyFeed, floorNotice } from "./feed.js";
import { plural } from "./format.js";
import { cursorPager } from "./pager.js";
import { fixPosition, POSITION_HINT, pinnedHead } from "./position.js";
import { orProblem } from "./problem.js";
import { recordColumns, recordDetail } from "./record-table.js";
import { href } from "./route.js";
import { liveTail } from "./tail.js";
import { empty, paramForm, switcher, table } from "./widgets.js";

const MODES = [
  { mode: "RAW", keeps: "Every record that the feed holds in the range." },
  { mode: "DEDUP", keeps: "The first record of each fingerprint in the range." },
  { mode: "LATEST", keeps: "Each key's winner in the range, tombstones included.", needsKeys: true },
  { mode: "CHANGES", keeps: "Each record that changed its key when it arrived.", needsKeys: true },
];

/** @param {Route} route */
function modeOf(route) {
  return route.params.mode?.toUpperCase() ?? "RAW";
}

/** @param {Route} route @param {boolean} keyed @param {string} [except] a mode not to offer */
export function modeChoices(route, keyed, except) {
  return switcher(
    "choices",
    "Read mode",
    MODES.filter(({ mode, needsKeys }) => (keyed || !needsKeys) && mode !== except).map(({ mode, keeps }) => ({
      label: mode,
      title: keeps,
      href: route.with({ mode }),
      current: mode === modeOf(route),
    })),
  );
}

/** @param {Route} route @param {Feed} feed */
export async function recordsView(route, feed) {
  const { mode, tail } = route.params;
  const keeps = MODES.find((each) => each.mode === modeOf(route))?.keeps;
  const fields = [
    { name: "from", label: "After", hint: "earliest" },
    { name: "to", label: "Through", hint: "head" },
  ];
  if (["DEDUP", "LATEST"].includes(modeOf(route))) fields.push({ name: "since", label: "Compete since", hint: "the range's start" });
  const toggle = h(
    "a",
    { id: "tail", class: "button end", href: href(route.path, { mode, tail: tail ? undefined : 1 }) },
    tail ? "Stop the tail" : "Live tail",
  );
  return [
    h("div", { class: "toolbar" }, modeChoices(route, feed.keyed), !tail && paramForm(route, "Read", fields), toggle),
    h("p", { class: "hint" }, keeps, " ", tail ? "Newest first; each batch that arrives is a range of its own." : POSITION_HINT),
    !tail && floorNotice(feed),
    await orProblem(route, tail ? liveTail(route, feed) : recordsPage(route, feed)),
  ];
}

/** @param {Route} route @param {Feed} feed */
async function recordsPage(route, feed) {
  if (feed.head === 0n) return emptyFeed(route, feed, "No records yet");
  const { params } = route;
  // Every page stops at the first one's head, or a busy feed would add a second LATEST range to the first.
  const [from, to, since] = await Promise.all(
    [params.after ?? params.from, params.to ?? "head", params.since].map((text) => text && fixPosition(route, feed, text)),
  );
  /** @type {Page} */
  const page = await get(`feeds/${feed.name}/records`, { mode: params.mode, since, from, to, limit: 100 }, route.signal);
  return [
    page.records.length > 0
      ? table("Records", recordColumns(feed, "offset"), page.records)
      : empty(
          feed.erased ? "No records are left in this range" : "No records in this range",
          `A range starts after its first position: commit 1 is after 0 through 1. The head is commit ${page.head}.`,
        ),
    cursorPager(route, plural(page.records.length, "record"), page.more ? page.end : undefined, { head: pinnedHead(route, feed) }),
  ];
}

/** @param {Route} route @param {Feed} feed */
export async function recordView(route, feed) {
  /** @type {FeedRecord} */
  const record = await get(route.path, {}, route.signal);
  return [h("h2", {}, `The record at offset ${record.offset}`), h("div", { class: "card padded" }, recordDetail(feed, record))];
}
