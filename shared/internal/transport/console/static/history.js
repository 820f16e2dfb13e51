// Every retained record of one key.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord} from "./types.js" */
import { get, hasCode } from "./api.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { orProblem } from "./problem.js";
import { recordColumns, recordDetail } from "./record-table.js";
import { badge, empty, link, pager, paramForm, table } from "./widgets.js";

/** @param {Route} route @param {Feed} feed */
export async function historyView(route, feed) {
  const { key } = route.params;
  return [
    h("div", { class: "toolbar" }, paramForm(route, "Look up", [{ name: "key", label: "Key", hint: "exactly as it was written", exact: true }])),
    key ? await orProblem(route, keyHistory(route, feed, key))
      : empty("Look up a key", ["Type one above, or follow any key in ", link("the records", `feeds/${feed.name}/records`), "."]),
  ];
}

/** @param {Route} route @param {Feed} feed @param {string} key */
async function keyHistory(route, feed, key) {
  /** @type {[{records: FeedRecord[], next?: string}, FeedRecord | undefined]} */
  const [{ records, next }, winner] = await Promise.all([
    get(`feeds/${feed.name}/history`, { key, after: route.params.after, limit: 50 }, route.signal),
    winnerOf(route, feed, key),
  ]);
  if (records.length === 0 && !next && !route.params.after) {
    const gone = feed.floor > 0n ? " Its records may also have been trimmed." : "";
    return empty("No record has this key", `Keys are compared byte for byte, so letter case and spaces count.${gone}`);
  }
  const columns = recordColumns(feed, "offset").filter(([title]) => title !== "Key");
  columns.splice(3, 0, ["State", "", (record) => record.offset === winner?.offset && badge("current", "good")]);
  return [
    winner ? [h("h2", {}, "Current value"), h("div", { class: "card padded" }, recordDetail(feed, winner))]
      : h("p", { class: "notice" }, "This key is deleted: its winning record is a tombstone."),
    h("h2", {}, "History"),
    h("p", { class: "hint" }, "Newest first. The highest version wins, and among equals the highest offset."),
    table("History", columns, records),
    pager(route, plural(records.length, "record"), next),
  ];
}

/** @param {Route} route @param {Feed} feed @param {string} key @returns {Promise<FeedRecord | undefined>} */
async function winnerOf(route, feed, key) {
  try {
    return await get(`feeds/${feed.name}/latest`, { key }, route.signal);
  } catch (error) {
    if (hasCode(error, "key_not_found")) return undefined;
    throw error;
  }
}
