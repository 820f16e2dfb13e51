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

/** It has its zone, so that a copy means the same in any field and on the command line. @param {string} instant in RFC 3339 */
export function time(instant) {
  const utc = new Date(instant).toISOString();
  return h("time", { datetime: utc, title: instant }, `${utc.slice(0, 10)} ${utc.slice(11, 19)}Z`);
}

/** @param {bigint | number} seconds @returns {string} in its two largest units, such as "3 h 20 min" */
export function duration(seconds) {
  const s = Math.max(Math.floor(Number(seconds)), 0);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min`;
  if (s < 86_400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${count(Math.floor(s / 86_400))} d ${Math.floor(s / 3600) % 24} h`;
}

/** Characters that draw nothing, or that reorder the text around them. A tab and the joiners in emoji and scripts are left alone. */
const UNSEEN = /((?![\t\u200c\u200d])[\p{Cc}\p{Cf}\u2028\u2029])/u;

/** Those, and all that could make two keys look alike: tabs, joiners, unusual spaces, and plain ones unless alone between words. */
const UNSEEN_IN_KEY = /((?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]|(?<=^| ) | (?=$| ))/u;

/** @type {Record<string, string | undefined>} */
const SPELLINGS = { "\n": "\\n", "\r": "\\r", "\t": "\\t", " ": "␣" };

/** Users' text, with each unseen character spelt out. @param {string} text */
export function visible(text) {
  return spellOut(text, UNSEEN);
}

/** A key, a column's name or a cell, drawn so that white space cannot make two of them look alike. @param {string} text */
export function visibleKey(text) {
  return spellOut(text, UNSEEN_IN_KEY);
}

/** @param {string} text @param {RegExp} unseen */
function spellOut(text, unseen) {
  return text.split(unseen).map((part, i) => (i % 2 === 0 ? part : h("span", { class: "escape" }, SPELLINGS[part] ?? escapeUnits(part))));
}

/** @param {string} character */
function escapeUnits(character) {
  return character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A key as a field shows it: as a JSON string if the field would lose or hide part of it. @param {string} key */
export function keyToField(key) {
  if (!UNSEEN_IN_KEY.test(key) && keyFromField(key) === key) return key;
  return JSON.stringify(key).replace(new RegExp(UNSEEN_IN_KEY, "gu"), (character) => (character === " " ? " " : escapeUnits(character)));
}

/** The key that a field's text means: the text itself, unless it is a JSON string. @param {string} text @returns {string} */
export function keyFromField(text) {
  try {
    return /^".*"$/s.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
