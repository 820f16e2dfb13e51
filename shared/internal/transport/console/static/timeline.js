// A line in time for each cell of a row that has changed.

/** @import {Route} from "./route.js" */
/** @import {Commit, Feed, FeedRecord} from "./types.js" */
import { get, mapInLanes } from "./api.js";
import { cell, cellsOf } from "./cells.js";
import { h } from "./dom.js";
import { time, visibleKey } from "./format.js";
import { commitLink } from "./record-table.js";
import { badge } from "./widgets.js";

const MOST_LINES = 100;

/** @param {FeedRecord[]} records newest first @returns {FeedRecord[]} those that were the winner when they came, oldest first */
function winners(records) {
  /** @type {FeedRecord[]} */
  const won = [];
  for (const record of records.toReversed()) {
    if ((record.version ?? 0n) >= (won.at(-1)?.version ?? 0n)) won.push(record);
  }
  return won;
}

/** @param {Route} route @param {Feed} feed @param {FeedRecord} record @returns {Promise<string | undefined>} */
async function businessDate(route, feed, { commit = 0n }) {
  if (!feed.as_of || commit <= feed.floor) return undefined;
  /** @type {{commits: Commit[]}} */
  const { commits } = await get(`feeds/${feed.name}/log`, { from: commit - 1n, limit: 1 }, route.signal);
  return commits[0]?.as_of;
}

/** @param {Route} route @param {Feed} feed @param {FeedRecord[]} records of one key, newest first */
export async function timeline(route, feed, records) {
  const states = await mapInLanes(winners(records), async (record) => ({
    record,
    cells: cellsOf(record),
    date: await businessDate(route, feed, record),
  }));
  const rows = states.flatMap(({ cells }) => cells ?? []);
  const changed = [...new Set(rows.flatMap((cells) => [...cells.keys()]))].filter((name) =>
    rows.some((cells) => cells.get(name) !== rows[0].get(name)),
  );
  if (changed.length === 0) return null;

  /** @param {string} name */
  const line = (name) => {
    const points = states.filter(({ cells }, i) => i === 0 || cells?.get(name) !== states[i - 1].cells?.get(name));
    const drawn = points.map(({ record, cells, date }) =>
      h(
        "li",
        {},
        h("span", {}, record.tombstone ? badge("deleted", "bad") : cell(cells?.get(name))),
        h("small", {}, date ?? time(record.time), " · ", commitLink(feed, record.commit ?? 0n, `commit ${record.commit}`)),
      ),
    );
    return [h("dt", {}, h("bdi", {}, visibleKey(name))), h("dd", {}, h("ol", {}, drawn))];
  };
  return [h("h2", {}, "Cells that changed"), h("dl", { class: "card padded timeline" }, changed.slice(0, MOST_LINES).map(line))];
}
