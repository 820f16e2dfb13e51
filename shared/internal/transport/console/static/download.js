// Saves a table as a CSV file.

/** @import {Route} from "./route.js" */
/** @import {Feed, FeedRecord, Page, Schema} from "./types.js" */
import { get, Problem } from "./api.js";
import { cellsOf } from "./cells.js";
import { csvLine } from "./csv.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { RawJSON } from "./json.js";

/** The whole table is held in the tab's memory. */
const MOST_ROWS = 500_000;

/** @param {Route} route @param {Feed} feed @param {string} at @param {Schema} [schema] */
export function downloadButton(route, feed, at, schema) {
  const status = h("span", { class: "quiet", role: "status" });
  const button = h("button", { id: "download", type: "button" }, "Download CSV");
  button.addEventListener("click", async () => {
    button.disabled = true;
    try {
      const rows = await readRows(route, feed, at, (rows) => status.replaceChildren(`${count(rows)} rows read`));
      const url = URL.createObjectURL(new Blob(csvLines(rows, schema), { type: "text/csv" }));
      h("a", { href: url, download: `${feed.name}.csv` }).click();
      URL.revokeObjectURL(url);
    } catch (error) {
      if (error instanceof Problem) status.replaceChildren(`Nothing was saved: ${error.message}`);
      else if (!route.signal.aborted) throw error;
    } finally {
      button.disabled = false;
    }
  });
  return [button, status];
}

/**
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} to
 * @param {(rows: number) => void} progress
 * @returns {Promise<FeedRecord[]>} in the order of their keys' bytes
 */
async function readRows(route, feed, to, progress) {
  const { prefix = "" } = route.params;
  /** @type {FeedRecord[]} */
  const rows = [];
  /** @type {Page | undefined} */
  let page;
  do {
    // The table route would read most of the feed again for each page.
    page = /** @type {Page} */ (
      await get(`feeds/${feed.name}/records`, { id: feed.id, mode: "LATEST", from: page?.end, to, limit: 10_000 }, route.signal)
    );
    rows.push(...page.records.filter(({ key, tombstone }) => key?.startsWith(prefix) && !tombstone));
    if (rows.length > MOST_ROWS) {
      throw new Problem({ code: "too_large", detail: `it has over ${count(MOST_ROWS)} rows, so use \`sealfeed table --out\`` });
    }
    progress(rows.length);
  } while (page.more);
  const encoder = new TextEncoder();
  return rows
    .map((row) => ({ row, order: String.fromCharCode(...encoder.encode(row.key)) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ row }) => row);
}

/** @param {string | undefined} json */
function cellText(json = "null") {
  if (json === "null") return "";
  return json.startsWith('"') ? /** @type {string} */ (JSON.parse(json)) : json;
}

/** @param {FeedRecord} record @returns {Map<string, string>} each cell's JSON; a value that is no object is the one cell "value" */
function cellsOfRow(record) {
  const { value, value_base64 } = record;
  return cellsOf(record) ?? new Map([["value", value instanceof RawJSON ? value.text : JSON.stringify(value ?? value_base64)]]);
}

/** @param {FeedRecord[]} records @param {Schema} [schema] */
function csvLines(records, schema) {
  const rows = records.map(cellsOfRow);
  const names = schema?.columns.map(({ name }) => name) ?? [...new Set(rows.flatMap((row) => [...row.keys()]))];
  const hasKey = schema?.key.every((name) => names.includes(name));
  let keyName = "key";
  while (names.includes(keyName)) keyName = `_${keyName}`;
  const header = hasKey ? names : [keyName, ...names];
  return [
    csvLine(header, header[0].startsWith("#")), // Without quotes it would be read as a comment.
    ...rows.map((row, i) => {
      const cells = [...(hasKey ? [] : [records[i].key ?? ""]), ...names.map((name) => cellText(row.get(name)))];
      // Without quotes around the others, a cell of several lines would be read as the work of a stray quote.
      return csvLine(
        cells,
        cells.some((cell) => cell.includes("\n")),
      );
    }),
  ];
}
