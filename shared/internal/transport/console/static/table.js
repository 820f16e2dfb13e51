// A keyed feed as rows and columns, as of any position.

/** @import {Route} from "./route.js" */
/** @import {Feed, Table} from "./types.js" */
import { get } from "./api.js";
import { grid } from "./cells.js";
import { h } from "./dom.js";
import { downloadButton } from "./download.js";
import { emptyFeed, floorNotice } from "./feed.js";
import { plural } from "./format.js";
import { cursorPager } from "./pager.js";
import { fixState, POSITION_HINT, pinnedHead, positionLabel } from "./position.js";
import { noKeyMatches } from "./prefix.js";
import { orProblem } from "./problem.js";
import { schemaAt } from "./schema.js";
import { empty, link, paramForm } from "./widgets.js";

/** @param {Route} route @param {Feed} feed */
export async function tableView(route, feed) {
  if (feed.head === 0n) return emptyFeed(route, feed, "No rows yet");
  return [
    h(
      "div",
      { class: "toolbar" },
      paramForm(route, "Show", [
        { name: "prefix", label: "Key starts with", hint: "anything", isKey: true },
        { name: "at", label: "As of", hint: "head", title: POSITION_HINT },
      ]),
    ),
    feed.trimmed_through ? floorNotice(feed, "A key that was last written in them is missing here, or shows a lower version.") : null,
    await orProblem(route, tablePage(route, feed)),
  ];
}

/** @param {Route} route @param {Feed} feed */
async function tablePage(route, feed) {
  const { prefix, after } = route.params;
  const at = await fixState(route, feed, route.params.at ?? "head");
  /** @type {Table} */
  const { commit, records, next } = await get(`feeds/${feed.name}/table`, { at, prefix, after, limit: 100 }, route.signal);
  const asOf = `as of ${positionLabel(at, commit)}`;
  const pages = cursorPager(route, plural(records.length, "row"), next, { head: pinnedHead(route, feed) });
  if (records.length === 0) {
    if (next || after) return [empty("No rows on this page", "The keys in this part of the table are all deleted."), pages];
    if (prefix) return noKeyMatches(route, feed, prefix, at);
    return empty(`No rows ${asOf}`, [
      "A row is a key that is not deleted. Records with no key are among ",
      link("the records", `feeds/${feed.name}/records`),
      ".",
    ]);
  }
  const schema = await schemaAt(route, feed, at);
  return [
    h(
      "div",
      { class: "summary" },
      h("h2", {}, `Rows ${asOf}`),
      commit > feed.floor && link("What that commit changed", `feeds/${feed.name}/diff`, { to: commit, prefix }),
      link("Use this table", `feeds/${feed.name}/use`),
      downloadButton(route, feed, at, schema),
    ),
    grid(feed, "Rows", records, schema),
    pages,
  ];
}
