// Draws two payloads side by side, with the lines that differ marked.

/** @import {Pair} from "./align.js" */
/** @import {Layout} from "./payload.js" */
import { align } from "./align.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { LONG_LINE, markChanges } from "./marks.js";
import { inParts, line } from "./payload.js";
import { reveal } from "./widgets.js";

/** How many unchanged lines stay in sight on each side of a change. */
const CONTEXT = 4;

/** @param {Layout} before @param {Layout} after */
export function sideBySide(before, after) {
  // In JSON a line gains a comma when a member is added after it, which is no change of its own.
  const json = before.form === "JSON" && after.form === "JSON";
  const pairs = align(before.lines, after.lines, (text) => (json ? text.replace(/,$/, "") : text));

  /** @param {"del" | "ins"} mark @param {Layout} layout @param {string | undefined} text @param {boolean} same */
  const side = (mark, layout, text, same) =>
    text === undefined ? h("div", { class: "nothing" }) : h(same ? "div" : mark, {}, line(layout.form, text));
  /** @param {Pair} pair */
  const draw = ({ before: was, after: is, same }) => {
    if (same || !was || !is || (Math.max(was.length, is.length) <= LONG_LINE && was.trim() !== is.trim())) {
      return h("div", { class: "pair" }, side("del", before, was, same), side("ins", after, is, same));
    }
    const [left, right] = markChanges(was, is).map((marked) => h("code", { class: "line" }, marked));
    return h("div", { class: "pair" }, h("del", {}, left), h("ins", {}, right));
  };

  return inParts(fold(pairs), (item) =>
    Array.isArray(item) ? reveal(`Show ${plural(item.length, "unchanged line")}`, () => inParts(item, draw)) : draw(item),
  );
}

/** @param {Pair[]} pairs @returns {(Pair | Pair[])[]} the pairs, with each long run far from any change as one item */
function fold(pairs) {
  /** @type {(Pair | Pair[])[]} */
  const items = [];
  pairs.forEach((pair, i) => {
    const last = items.at(-1);
    if (pairs.slice(Math.max(i - CONTEXT, 0), i + CONTEXT + 1).some((near) => !near.same)) items.push(pair);
    else if (Array.isArray(last)) last.push(pair);
    else items.push([pair]);
  });
  return items.flatMap((item) => /** @type {typeof items} */ (Array.isArray(item) && item.length <= CONTEXT ? item : [item]));
}
