// Numbers, times and users' text, as people read them.

import { h } from "./dom.js";

/** @param {bigint | number} n */
export function count(n) {
  return n.toLocaleString("en-US");
}

/** @param {bigint | number} n @param {string} noun in the singular */
export function plural(n, noun) {
  return `${count(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;
}

/** @param {bigint | number} n */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.floor(Math.log2(Math.max(Number(n), 1)) / 10);
  return power === 0 ? `${n} B` : `${(Number(n) / 1024 ** power).toFixed(1)} ${units[power]}`;
}

/** @param {string} instant in RFC 3339 */
export function time(instant) {
  const utc = new Date(instant).toISOString();
  return h("time", { datetime: utc, title: instant }, `${utc.slice(0, 10)} ${utc.slice(11, 19)}`);
}

/** Characters that draw nothing, or that reorder the text around them. */
const UNSEEN = /([\x00-\x08\n-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff])/;

/**
 * Users' text, with each unseen character spelt out, so that two different keys never look alike through one.
 * @param {string} text
 */
export function visible(text) {
  return text.split(UNSEEN).map((part, i) => (i % 2 === 0 ? part : h("span", { class: "escape" }, spell(part))));
}

/** @param {string} character */
function spell(character) {
  return { "\n": "\\n", "\r": "\\r" }[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
