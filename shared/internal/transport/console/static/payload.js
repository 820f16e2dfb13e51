// Draws a record's payload: JSON in colour, text as it is, and bytes in hex.

/** @import {Child} from "./dom.js" */
/** @import {Payload} from "./types.js" */
import { h } from "./dom.js";
import { bytes, plural, visible } from "./format.js";
import { indent, RawJSON, Scanner } from "./json.js";
import { badge, reveal } from "./widgets.js";

const PREVIEW_CHARACTERS = 200;
const LINE_CHARACTERS = 1000;
const LINES_AT_ONCE = 200;

/** @typedef {{form: "JSON" | "text" | "binary", lines: string[]}} Layout */

/** @param {Payload} payload that is no tombstone @returns {Layout} */
export function layOut({ value, value_base64 = "" }) {
  if (value instanceof RawJSON) return { form: "JSON", lines: indent(value.text) };
  if (value !== undefined) return { form: "text", lines: value.split("\n") };
  return { form: "binary", lines: hexLines(atob(value_base64)) };
}

/** @param {string} binary with a character for each byte */
function hexLines(binary) {
  return (binary.match(/.{1,16}/gs) ?? []).map((chunk) => {
    const hex = Array.from(chunk, (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0"));
    return `${hex.join(" ").padEnd(48)} ${chunk.replace(/[^ -~]/g, ".")}`;
  });
}

/** @param {Payload} payload @returns {Child} its start, for a table's cell */
export function preview({ value, value_base64, tombstone }) {
  if (tombstone) return badge("tombstone", "bad");
  if (value === "") return badge("empty text");
  if (value_base64 !== undefined) return badge(`binary, ${bytes(atob(value_base64).length)}`);
  if (value === undefined) return badge("earlier value is gone"); // the old side of a diff, after a trim
  const text = value instanceof RawJSON ? value.text : value;
  const start = cut(text, PREVIEW_CHARACTERS);
  return h("code", {}, value instanceof RawJSON ? colour(start) : visible(start), start.length < text.length && "…");
}

/** @param {string} text @param {number} length @returns {string} its start, without half a surrogate pair */
export function cut(text, length) {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** @param {string} text any leading part of a line of JSON */
function colour(text) {
  const scanner = new Scanner(text);
  /** @type {Child[]} */
  const parts = [];
  for (let end = 0; scanner.peek() !== ""; end = scanner.at) {
    parts.push(text.slice(end, scanner.at));
    const token = scanner.next();
    const kind = token[0] !== '"' ? "literal" : text[scanner.at] === ":" ? "name" : "string";
    parts.push("{}[]:,".includes(token) ? token : h("span", { class: kind }, visible(token)));
  }
  return parts;
}

/** @param {Layout["form"]} form @param {string} text @returns {HTMLElement} */
export function line(form, text) {
  const start = cut(text, LINE_CHARACTERS);
  const rest = text.slice(start.length);
  return h(
    "code",
    { class: "line" },
    form === "JSON" ? colour(start) : visible(start),
    rest && reveal(`Show ${plural(rest.length, "more character")}`, () => h("span", {}, visible(rest))),
  );
}

/**
 * Draws the first of many lines, and a button for the next.
 * @template T
 * @param {T[]} lines
 * @param {(line: T) => Child} draw
 * @returns {HTMLElement}
 */
export function inParts(lines, draw) {
  const rest = lines.slice(LINES_AT_ONCE);
  return h(
    "div",
    {},
    lines.slice(0, LINES_AT_ONCE).map(draw),
    rest.length > 0 && reveal(`Show more (${plural(rest.length, "line")} left)`, () => inParts(rest, draw)),
  );
}

/** @param {Payload} record */
export function payload(record) {
  if (record.tombstone) return h("p", { class: "payload" }, "A tombstone has no payload. If it wins, its key is deleted.");
  const { form, lines } = layOut(record);
  return h(
    "div",
    { class: "payload" },
    badge(form),
    inParts(lines, (text) => line(form, text)),
  );
}
