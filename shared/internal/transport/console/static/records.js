// A range of a feed's records in any mode, and one record by itself.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord, Page} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { orProblem } from "./problem.js";
import { recordColumns, recordDetail } from "./record-table.js";
import { href } from "./route.js";
import { liveTail } from "./tail.js";
import { empty, pager, paramForm, switcher, table } from "./widgets.js";

const MODES = [
  { mode: "RAW", keeps: "Every record." },
  { mode: "DEDUP", keeps: "The first record of each fingerprint in the range." },
  { mode: "LATEST", keeps: "Each key's winner in the range, tombstones included.", needsKeys: true },
  { mode: "CHANGES", keeps: "Each record that changed its key when it arrived.", needsKeys: true },
];

/** @param {Route} route */
function modeOf(route) {
  return route.params.mode?.toUpperCase() ?? "RAW";
}

/** @param {Route} route @param {Feed} feed */
export function modeChoices(route, feed) {
  return switcher("choices", "Read mode", MODES.filter(({ needsKeys }) => feed.keyed || !needsKeys)
    .map(({ mode, keeps }) => ({ label: mode, title: keeps, href: route.with({ mode }), current: mode === modeOf(route) })));
}

/** @param {Route} route @param {Feed} feed */
export async function recordsView(route, feed) {
  const { mode, tail } = route.params;
  const keeps = MODES.find((each) => each.mode === modeOf(route))?.keeps;
  const fields = [{ name: "from", label: "After", hint: "earliest" }, { name: "to", label: "Through", hint: "head" }];
  if (["DEDUP", "LATEST"].includes(modeOf(route))) fields.push({ name: "since", label: "Compete since", hint: "the range's start" });
  const toggle = h("a", { id: "tail", class: "button end", href: href(route.path, { mode, tail: tail ? undefined : 1 }) }, tail ? "Stop the tail" : "Live tail");
  return [
    h("div", { class: "toolbar" }, modeChoices(route, feed), !tail && paramForm(route, "Read", fields), toggle),
    h("p", { class: "hint" }, keeps, tail ? " Newest first; each batch that arrives is a range of its own."
      : " A position is a commit number, earliest, head, offset:N or a time such as 2026-01-31T09:00:00Z."),
    await orProblem(route, tail ? liveTail(route, feed) : recordsPage(route, feed)),
  ];
}

/** @param {Route} route @param {Feed} feed */
async function recordsPage(route, feed) {
  const { mode, from, to, since, after, head } = route.params;
  // Later pages stop at the first one's head, or a busy feed would add a second LATEST range to the first.
  /** @type {Page} */
  const page = await get(`feeds/${feed.name}/records`, { mode, since, from: after ?? from, to: head ?? to, limit: 100 }, route.signal);
  if (page.head === 0n) {
    return empty("No records yet", "Start the live tail to watch them arrive, then append one:", `sealfeed append ${feed.name} --record k1=hello`);
  }
  const toHead = to === undefined || to.toLowerCase() === "head";
  return [
    page.records.length > 0 ? table("Records", recordColumns(feed, "offset"), page.records)
      : empty("No records in this range", `A range starts after its first position: commit 1 is after 0 through 1. The head is commit ${page.head}.`),
    pager(route, plural(page.records.length, "record"), page.more ? page.end : undefined, toHead ? { head: head ?? page.head } : {}),
  ];
}

/** @param {Route} route @param {Feed} feed */
export async function recordView(route, feed) {
  /** @type {FeedRecord} */
  const record = await get(route.path, {}, route.signal);
  return [h("h2", {}, `The record at offset ${record.offset}`), h("div", { class: "card padded" }, recordDetail(feed, record))];
}
