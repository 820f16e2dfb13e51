// A list that is held whole, and so can be filtered, sorted and paged in the browser.

/** @import {Route} from "./route.js" */
/** @import {Column} from "./widgets.js" */
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { pager } from "./pager.js";
import { empty, notice, paramForm, table } from "./widgets.js";

const LISTED = 50;

/**
 * @template T
 * @typedef {object} List
 * @property {string} label
 * @property {string} noun for one item
 * @property {Column<T>[]} columns
 * @property {(item: T) => string} searched the text that the filter looks in
 * @property {Record<string, ((item: T) => string | bigint | number) | undefined>} sorts by the title of each column that sorts
 * @property {string} sort the title to sort by at first; a leading "-" means descending
 */

/**
 * @template T
 * @param {Route} route
 * @param {List<T>} list
 * @param {{items: T[], complete: boolean}} all
 */
export function sortedList(route, list, { items, complete }) {
  const { filter = "", sort = list.sort } = route.params;
  const descending = sort.startsWith("-");
  const sortedBy = sort.replace(/^-/, "");
  const key = Object.hasOwn(list.sorts, sortedBy) ? list.sorts[sortedBy] : undefined;
  const matches = items.filter((item) => list.searched(item).toLowerCase().includes(filter.toLowerCase()));
  if (key) matches.sort((a, b) => (Number(key(a) > key(b)) - Number(key(a) < key(b))) * (descending ? -1 : 1));

  const start = Math.max(Math.min(Number.parseInt(route.params.after ?? "0", 10) || 0, matches.length - 1), 0);
  const page = matches.slice(start, start + LISTED);
  const end = start + page.length;

  /** @param {Column<T>} column */
  const header = ([title, style]) => {
    if (!list.sorts[title]) return h("th", { scope: "col", class: style }, title);
    const current = title === sortedBy;
    const toDescending = current ? !descending : style.includes("number");
    const target = route.with({ sort: toDescending ? `-${title}` : title });
    return h(
      "th",
      { scope: "col", class: style, "aria-sort": current && (descending ? "descending" : "ascending") },
      h("a", { id: `sort-${title.replaceAll(" ", "-")}`, href: target }, title),
    );
  };
  const total = plural(matches.length, list.noun);
  return [
    h("div", { class: "toolbar" }, paramForm(route, "Filter", [{ name: "filter", label: "Name has", hint: "any part" }])),
    !complete &&
      notice(`Only the first ${plural(items.length, list.noun)} by name were read, and only those are filtered and sorted.`, "warn"),
    page.length > 0 ? table(list.label, list.columns, page, header) : empty(`No ${list.noun} matches`, "Try a shorter filter."),
    pager(
      route,
      page.length < matches.length ? `${count(start + 1)} to ${count(end)} of ${total}` : total,
      start > 0 && route.with({ after: start > LISTED ? start - LISTED : undefined }),
      end < matches.length && route.with({ after: end }),
    ),
  ];
}
