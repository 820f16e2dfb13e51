// The counts of a whole diff, by kind of change and by column.

/** @import {Params, Route} from "./route.js" */
/** @import {Diff, Feed} from "./types.js" */
import { Problem } from "./api.js";
import { readDiff, Tally } from "./changes.js";
import { fragment, h } from "./dom.js";
import { erasureMark } from "./erasures.js";
import { count, plural, visible, visibleKey } from "./format.js";
import { href } from "./route.js";
import { badge, reveal } from "./widgets.js";

/** Counting reads every payload, so it stops after this many pages until it is asked to go on. */
const PAGES_AT_ONCE = 5;
const COLUMNS_SHOWN = 20;

/** The diff that was counted last, so that turning a page does not count it again. @type {{id: string, tally: Tally} | undefined} */
let counted;

/** @param {Route} route @param {Feed} feed @param {Params} range @param {Diff} page that is being shown @param {string} title */
export async function diffSummary(route, feed, range, page, title) {
  const id = href(erasureMark(feed), range);
  if (!route.params.after) counted = { id, tally: new Tally().add(page) };
  if (counted?.id !== id) counted = { id, tally: new Tally().add(await readDiff(route, feed, { ...range, limit: 1000 })) };
  const { tally } = counted;
  const element = h("div", { class: "stack" });

  /** @param {string} [state] of the counting, while it runs or if it failed */
  const draw = (state) => {
    const sofar = `in the first ${plural(tally.added + tally.updated + tally.deleted, "key")}`;
    element.replaceChildren(
      fragment([
        h(
          "div",
          { class: "summary" },
          h("h2", {}, title),
          kindBadges(tally, page.trimmed),
          tally.next && h("span", { class: "partial" }, state ? visible(`${sofar}; ${state}`) : sofar),
          tally.next && state !== "counting…" && h("button", { type: "button", onclick: countOn }, "Count more"),
        ),
        byColumn(tally),
      ]),
    );
  };
  const countOn = async () => {
    try {
      for (let pages = 0; tally.next && pages < PAGES_AT_ONCE; pages++) {
        draw("counting…");
        tally.add(await readDiff(route, feed, { ...range, after: tally.next, limit: 1000 }));
      }
      draw();
    } catch (error) {
      if (error instanceof Problem) draw(error.message);
      else if (!route.signal.aborted) throw error;
    }
  };
  if (route.params.after) draw();
  else void countOn();
  return element;
}

/** @param {Tally} tally @param {boolean} [trimmed] */
function kindBadges({ added, updated, deleted }, trimmed) {
  return [
    badge(`${count(added)} ${trimmed ? "added or updated" : "added"}`, added > 0 ? "good" : ""),
    !(trimmed && updated === 0) && badge(`${count(updated)} updated`, updated > 0 ? "warn" : ""),
    badge(`${count(deleted)} deleted`, deleted > 0 ? "bad" : ""),
  ];
}

/** @param {Tally} tally */
function byColumn({ columns }) {
  const sorted = [...columns].sort(([, a], [, b]) => b - a);
  /** @param {[string, number][]} some */
  const draw = (some) =>
    some.map(([name, keys]) => h("span", { class: "column" }, h("bdi", {}, visibleKey(name)), " ", h("strong", {}, count(keys))));
  const rest = sorted.slice(COLUMNS_SHOWN);
  return (
    sorted.length > 0 &&
    h(
      "div",
      { class: "columns" },
      "Changed cells by column",
      draw(sorted.slice(0, COLUMNS_SHOWN)),
      rest.length > 0 && reveal(`Show ${plural(rest.length, "more column")}`, () => h("div", { class: "columns" }, draw(rest))),
    )
  );
}
