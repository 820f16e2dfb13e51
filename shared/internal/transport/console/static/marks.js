// Marks what changed inside a long line, and folds the long stretches that did not.

/** @import {Child} from "./dom.js" */
import { align } from "./align.js";
import { h } from "./dom.js";
import { plural, visible, visibleKey } from "./format.js";
import { cut } from "./payload.js";
import { reveal } from "./widgets.js";

/** In a line of up to this many characters, a change is easy to find unmarked. */
export const LONG_LINE = 40;

const CONTEXT = 40; // characters kept on each side of a change
const LONGEST_MARK = 1000;
const MOST_WORDS = 1000; // that are matched one by one; more are marked as one change

/** @typedef {{before: string, after: string, same: boolean}} Stretch */

/** @param {string} before @param {string} after @returns {[Child, Child]} */
export function markChanges(before, after) {
  const all = stretches(before, after);
  /** @param {"before" | "after"} side */
  const draw = (side) => all.map((stretch) => (stretch.same ? unchanged(stretch[side]) : changed(stretch[side])));
  return [draw("before"), draw("after")];
}

/** @param {string} before @param {string} after @returns {Stretch[]} */
function stretches(before, after) {
  const [a, b] = [before, after].map((text) => text.match(/[\p{L}\p{N}]{1,24}|./gsu) ?? []);
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [was, is] = [a, b].map((words) => words.slice(start, words.length - end));
  const middle =
    Math.max(was.length, is.length) > MOST_WORDS ? [{ before: was.join(""), after: is.join(""), same: false }] : align(was, is, String);

  const [head, tail] = [a.slice(0, start).join(""), a.slice(a.length - end).join("")];
  /** @type {Stretch[]} */
  const joined = [{ before: head, after: head, same: true }];
  for (const { before = "", after = "", same } of [...middle, { before: tail, after: tail, same: true }]) {
    const last = joined[joined.length - 1];
    if (last.same === same) Object.assign(last, { before: last.before + before, after: last.after + after });
    else joined.push({ before, after, same });
  }
  return joined;
}

/** @param {string} text @returns {Child} */
function unchanged(text) {
  if (text.length <= 3 * CONTEXT) return visible(text);
  const start = cut(text, CONTEXT);
  const hidden = cut(text, text.length - CONTEXT).slice(start.length);
  const label = `… ${plural(hidden.length, "unchanged character")} …`;
  return [visible(start), reveal(label, () => h("span", {}, visible(hidden))), visible(text.slice(start.length + hidden.length))];
}

/** @param {string} text @returns {Child} */
function changed(text) {
  const start = cut(text, LONGEST_MARK);
  const rest = text.slice(start.length);
  return [
    text && h("mark", {}, visibleKey(start)),
    rest && reveal(`Show ${plural(rest.length, "more character")}`, () => h("mark", {}, visible(rest))),
  ];
}
