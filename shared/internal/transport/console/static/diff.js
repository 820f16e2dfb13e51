// What differs between two positions: cells of JSON objects in a table, and other values side by side.

/** @import {ChangedCell} from "./changes.js" */
/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Change, Diff, Feed, KeyValue, Schema} from "./types.js" */
import { cell, grid } from "./cells.js";
import { changedCells, readDiff } from "./changes.js";
import { sideBySide } from "./compare.js";
import { diffSummary } from "./diff-summary.js";
import { h } from "./dom.js";
import { floorNotice } from "./feed.js";
import { plural, visibleKey } from "./format.js";
import { LONG_LINE, markChanges } from "./marks.js";
import { cursorPager } from "./pager.js";
import { layOut } from "./payload.js";
import { commitAt, fixPosition, POSITION_HINT, pinnedHead, positionLabel } from "./position.js";
import { hasKeys, noKeyMatches } from "./prefix.js";
import { orProblem } from "./problem.js";
import { keyLink } from "./record-table.js";
import { schemaAt } from "./schema.js";
import { empty, link, paramForm, reveal, table } from "./widgets.js";

const CELLS_SHOWN = 1000;

/** @param {Route} route @param {Feed} feed */
export async function diffView(route, feed) {
  const form = paramForm(route, "Compare", [
    { name: "from", label: "From", hint: "the one before To", title: POSITION_HINT },
    { name: "to", label: "To", hint: "head", title: POSITION_HINT },
    { name: "prefix", label: "Key starts with", hint: "anything", isKey: true },
  ]);
  return [h("div", { class: "toolbar" }, form), await orProblem(route, diffPage(route, feed, form))];
}

/**
 * Returns the start of the commit that ends at a position, or that holds it.
 * @param {Route} route
 * @param {Feed} feed
 * @param {string} to
 */
async function commitBefore(route, feed, to) {
  const commit = await commitAt(route, feed, to);
  if (commit <= feed.floor) return to.startsWith("offset:") ? String(commit) : to;
  const offset = /^offset:(\d+)$/.exec(to)?.[1];
  return String(offset ? await commitAt(route, feed, `offset:${BigInt(offset) - 1n}`) : commit - 1n);
}

/** @param {Route} route @param {Feed} feed @param {HTMLElement} form which gains a button once the range is known */
async function diffPage(route, feed, form) {
  const { after, prefix } = route.params;
  const to = await fixPosition(route, feed, route.params.to ?? "head");
  const from = await (route.params.from ? fixPosition(route, feed, route.params.from) : commitBefore(route, feed, to));
  if (from === to && !route.params.from && feed.floor > 0n) return atTheFloor(route, feed);
  form.append(h("a", { id: "swap", class: "button", href: route.with({ from: to, to: from }) }, "Swap"));

  const diff = await readDiff(route, feed, { from, to, prefix, after, limit: 100 });
  const [start, end] = [positionLabel(from, diff.from), positionLabel(to, diff.to)];
  const trimmed = diff.trimmed && floorNotice(feed, "Earlier values from them are gone, so a key that was updated may be listed as added.");
  const keys = diff.added.length + diff.updated.length + diff.deleted.length;
  if (keys === 0 && !diff.next && !after) {
    if (prefix && !(await hasKeys(route, feed, prefix, to))) return noKeyMatches(route, feed, prefix, to);
    const which = `Every key${prefix ? " with that prefix" : ""}${feed.erased ? " that has not been erased" : ""}`;
    return [
      trimmed || (diff.to <= feed.floor && floorNotice(feed)),
      empty(
        feed.erased ? "No differences are left" : "No differences",
        `${which} has the same content at ${start} as at ${end}. Records with no key are not compared.`,
      ),
    ];
  }
  return [
    trimmed,
    await diffSummary(route, feed, { from, to, prefix }, diff, `From ${start} to ${end}`),
    sections(feed, diff, await Promise.all([from, to].map((at) => schemaAt(route, feed, at)))),
    cursorPager(route, `${plural(keys, "key")} on this page`, diff.next, { head: pinnedHead(route, feed) }),
  ];
}

/** The commit before the floor is not there to be compared with. @param {Route} route @param {Feed} feed */
function atTheFloor(route, feed) {
  const next = feed.floor < feed.head && h("a", { href: route.with({ to: feed.floor + 1n }) }, "Go to the oldest that is kept");
  return [floorNotice(feed), empty("What this commit changed is gone", ["The state before it has left the log. ", next])];
}

/** @param {Feed} feed @param {Diff} diff @param {(Schema | undefined)[]} schemas before and after @returns {Child} */
export function sections(feed, diff, [before, after]) {
  const schemas = { before, after };
  const updates = diff.updated.map((change) => ({ change, cells: changedCells(change) }));
  const cells = updates.flatMap(({ change, cells }) => cells.map((each) => ({ key: change.key, ...each })));
  const others = updates.filter(({ cells }) => cells.length === 0).map(({ change }) => wholeValues(feed, change));
  /** @param {string} title @param {Change[]} changes @param {"before" | "after"} side */
  const section = (title, changes, side) => {
    const rows = changes.map((change) => ({ key: change.key, ...change[side] }));
    return rows.length > 0 && h("section", { class: `stack rows-${side}` }, h("h3", {}, title), grid(feed, title, rows, schemas[side]));
  };
  return [
    cells.length > 0 && cellTable(feed, cells),
    others,
    section(diff.trimmed ? "Added or updated" : "Added", diff.added, "after"),
    section("Deleted", diff.deleted, "before"),
  ];
}

/** @param {Feed} feed @param {(ChangedCell & {key: string})[]} cells @returns {HTMLElement} */
function cellTable(feed, cells) {
  const drawn = cells
    .slice(0, CELLS_SHOWN)
    .map((each, i) => ({ ...each, sides: cellSides(each), startsKey: each.key !== cells[i - 1]?.key }));
  const rest = cells.slice(CELLS_SHOWN);
  return h(
    "div",
    { class: "stack changed-cells" },
    table(
      "Changed cells",
      [
        ["Key", "wrap", (each) => each.startsKey && keyLink(feed, each.key)],
        ["Column", "wrap", (each) => h("bdi", {}, visibleKey(each.column))],
        ["Before", "side", (each) => h("del", {}, each.sides[0])],
        ["After", "side", (each) => h("ins", {}, each.sides[1])],
      ],
      drawn,
    ),
    rest.length > 0 && reveal(`Show more (${plural(rest.length, "cell")} left)`, () => cellTable(feed, rest)),
  );
}

/** @param {ChangedCell} changed @returns {[Child, Child]} */
function cellSides({ before, after }) {
  if (before === undefined || after === undefined) return [cell(before), cell(after)];
  /** @type {string[]} */
  const texts = [before, after].map((json) => (json.startsWith('"') ? JSON.parse(json) : json));
  // A change of type or of escapes alone shows only in the JSON.
  const lookAlike = texts[0] === texts[1];
  const [was, is] = lookAlike ? [before, after] : texts;
  if (Math.max(was.length, is.length) > LONG_LINE) return markChanges(was, is);
  return lookAlike ? [visibleKey(was), visibleKey(is)] : [cell(before), cell(after)];
}

/** @param {Feed} feed @param {Change} change that has both sides */
function wholeValues(feed, change) {
  const [before, after] = /** @type {KeyValue[]} */ ([change.before, change.after]);
  const [was, is] = [layOut(before), layOut(after)];
  /** @param {string} label @param {KeyValue} side @param {string} form */
  const caption = (label, { version, offset }, form) =>
    h(
      "div",
      {},
      h("strong", {}, label),
      ` ${form} · version ${version} · `,
      link(`offset ${offset}`, `feeds/${feed.name}/records/${offset}`),
    );
  return h(
    "article",
    { class: "card change" },
    h("h3", {}, keyLink(feed, change.key)),
    h("div", { class: "pair captions" }, caption("Before", before, was.form), caption("After", after, is.form)),
    sideBySide(was, is),
  );
}
