// JSON objects as rows and columns.

/** @import {Child} from "./dom.js" */
/** @import {Feed, Payload, Schema} from "./types.js" */
/** @import {Column} from "./widgets.js" */
import { h } from "./dom.js";
import { plural, visibleKey } from "./format.js";
import { members, RawJSON } from "./json.js";
import { cut, preview } from "./payload.js";
import { keyLink } from "./record-table.js";
import { notice, table } from "./widgets.js";

const MOST_COLUMNS = 100;
const CELL_CHARACTERS = 200;
const NUMERIC = /^(integer|decimal|double)/;

/** @param {Payload | undefined} payload @returns {Map<string, string> | undefined} each member's JSON text, if the payload is an object */
export function cellsOf(payload) {
  return payload?.value instanceof RawJSON ? members(payload.value.text) : undefined;
}

/**
 * Draws a string without its quotes, and any other value in colour, so that "1" and 1 differ.
 * @param {string | undefined} json
 * @returns {Child}
 */
export function cell(json) {
  if (json === undefined) return h("span", { class: "absent", title: "The row has no such member." }, "—");
  if (json === '""') return h("span", { class: "absent" }, "empty");
  const isString = json.startsWith('"');
  const text = isString ? JSON.parse(json) : json;
  const start = cut(text, CELL_CHARACTERS);
  return h("bdi", { class: !isString && "code literal" }, visibleKey(start), start.length < text.length && "…");
}

/**
 * A table with a column for each member of the rows' payloads, in the order of the schema or the import rules, and then as they come.
 * @template {Payload & {key?: string}} T
 * @param {Feed} feed
 * @param {string} label
 * @param {T[]} rows
 * @param {Schema} [schema]
 * @returns {Child}
 */
export function grid(feed, label, rows, schema) {
  const cells = new Map(rows.map((row) => [row, cellsOf(row)]));
  const present = new Set([...cells.values()].flatMap((row) => [...(row?.keys() ?? [])]));
  const types = new Map(schema?.columns.map(({ name, type }) => [name, type]));
  const names = new Set([...types.keys(), ...(feed.import?.columns ?? []).filter((name) => present.has(name)), ...present]);

  // A load keeps the key's column in the payload too, and once is enough.
  const keyName = feed.import?.key ?? "";
  const repeatsKey = names.has(keyName) && rows.every((row) => cells.get(row)?.get(keyName) === JSON.stringify(row.key));
  if (repeatsKey) names.delete(keyName);

  /** @type {Column<T>[]} */
  const columns = [[repeatsKey ? keyName : "Key", "key", (row) => keyLink(feed, row.key ?? "")]];
  for (const name of [...names].slice(0, MOST_COLUMNS)) {
    const style = NUMERIC.test(types.get(name) ?? "") ? "cell number" : "cell";
    columns.push([name, style, (row) => cells.get(row) && cell(cells.get(row)?.get(name))]);
  }
  if (rows.some((row) => !cells.get(row))) columns.push(["Value", "cell", (row) => !cells.get(row) && preview(row)]);
  return [
    names.size > MOST_COLUMNS &&
      notice(`This leaves out ${plural(names.size - MOST_COLUMNS, "more column")}. A key's history has its whole row.`),
    table(label, columns, rows, ([title, style]) => {
      const type = (style !== "key" || repeatsKey) && types.get(title);
      return h("th", { scope: "col", class: style }, h("bdi", {}, visibleKey(title)), type && h("small", { class: "type" }, type));
    }),
  ];
}
