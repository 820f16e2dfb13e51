// Every retained record of one key.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord} from "./types.js" */
import { get, unless } from "./api.js";
import { h } from "./dom.js";
import { floorNotice } from "./feed.js";
import { plural, visibleKey } from "./format.js";
import { missingKey } from "./missing-key.js";
import { cursorPager } from "./pager.js";
import { orProblem } from "./problem.js";
import { recordColumns, recordDetail } from "./record-table.js";
import { timeline } from "./timeline.js";
import { badge, empty, link, notice, paramForm, table } from "./widgets.js";

/** @param {Route} route @param {Feed} feed */
export async function historyView(route, feed) {
  const { key } = route.params;
  const columns = feed.import?.key?.split(",") ?? [];
  return [
    h(
      "div",
      { class: "toolbar" },
      paramForm(route, "Look up", [{ name: "key", label: "Key", hint: "exactly as it was written", isKey: true }]),
    ),
    h(
      "p",
      { class: "hint" },
      columns.length > 1 && ["This feed's keys are JSON arrays of several columns: ", h("code", {}, JSON.stringify(columns)), ". "],
      "To give a line break, write the key as a JSON string: ",
      h("code", {}, '"a\\nb"'),
      ".",
    ),
    floorNotice(feed, "One of those may have had a higher version than any record that is kept."),
    key
      ? await orProblem(route, keyHistory(route, feed, key))
      : empty("Look up a key", ["Type one above, or follow any key in ", link("the table", `feeds/${feed.name}/table`), "."]),
  ];
}

/**
 * Returns the key that a user means. One typed as A,1 is the composite key ["A","1"] if only that has records, as on the command line.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} typed
 */
async function resolveKey(route, feed, typed) {
  const parts = [...`${typed},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/gy)].map(
    ([, quoted, plain]) => plain ?? quoted.replaceAll('""', '"'),
  );
  /** @param {string} key */
  const hasRecords = async (key) => {
    /** @type {{records: FeedRecord[]} | undefined} */
    const page = await unless(get(`feeds/${feed.name}/history`, { key, limit: 1 }, route.signal), "invalid_request");
    return Boolean(page?.records.length);
  };
  const composite = JSON.stringify(parts);
  return parts.length > 1 && !(await hasRecords(typed)) && (await hasRecords(composite)) ? composite : typed;
}

/** @param {Route} route @param {Feed} feed @param {string} typed */
async function keyHistory(route, feed, typed) {
  const key = await resolveKey(route, feed, typed);
  /** @type {[{records: FeedRecord[], next?: string}, FeedRecord | undefined]} */
  const [{ records, next }, winner] = await Promise.all([
    get(`feeds/${feed.name}/history`, { key, after: route.params.after, limit: 50 }, route.signal),
    unless(get(`feeds/${feed.name}/latest`, { key }, route.signal), "key_not_found"),
  ]);
  if (records.length === 0 && !next && !route.params.after) return missingKey(route, feed, key);

  const [title, state] = feed.trimmed_through ? ["Winner of the records that are kept", "winner"] : ["Current value", "current"];
  const columns = recordColumns(feed, "offset").filter(([name]) => name !== "Key");
  columns.splice(3, 0, ["State", "", (record) => record.offset === winner?.offset && badge(state, "good")]);
  return [
    key !== typed && notice(["This is the composite key ", h("bdi", { class: "code" }, visibleKey(key)), "."]),
    winner
      ? [h("h2", {}, title), h("div", { class: "card padded" }, recordDetail(feed, winner))]
      : notice("This key is deleted: its winning record is a tombstone."),
    await timeline(route, feed, records),
    h("h2", {}, "History"),
    h("p", { class: "hint" }, "Newest first. The highest version wins, and among equals the highest offset."),
    table("History", columns, records),
    cursorPager(route, plural(records.length, "record"), next),
  ];
}
