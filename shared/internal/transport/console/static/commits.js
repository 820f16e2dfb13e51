// A feed's commits, newest first, under a chart.

/** @import {Route} from "./route.js" */
/** @import {Commit, Feed} from "./types.js" */
/** @import {Column} from "./widgets.js" */
import { get, Problem } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { emptyFeed, floorNotice } from "./feed.js";
import { bytes, count, time, visible } from "./format.js";
import { pager } from "./pager.js";
import { commitAt, fixState, POSITION_HINT } from "./position.js";
import { orProblem } from "./problem.js";
import { commitLink } from "./record-table.js";
import { empty, link, paramForm, table } from "./widgets.js";

const LISTED = 50n;
const CHARTED = 1000n;

/** @param {Route} route @param {Feed} feed */
export async function commitsView(route, feed) {
  if (feed.head === 0n) return emptyFeed(route, feed, "No commits yet");
  return [
    h(
      "div",
      { class: "toolbar" },
      paramForm(route, "Go", [{ name: "at", label: "Go to", hint: "a commit or a time", title: POSITION_HINT }]),
    ),
    floorNotice(feed),
    await orProblem(route, commitsPage(route, feed)),
  ];
}

/**
 * A page is the numbers just below the one in the URL, so new commits never shift it.
 * @param {Route} route
 * @param {Feed} feed
 * @returns {Promise<bigint>} the highest of them, which may be past the head
 */
async function pageTop(route, feed) {
  const { after, at } = route.params;
  if (!after) return at ? commitAt(route, feed, await fixState(route, feed, at)) : feed.head;
  if (!/^\d+$/.test(after)) throw new Problem({ code: "invalid_request", detail: "after, in the URL, must be a commit number" });
  return BigInt(after) - LISTED > feed.head ? feed.head : BigInt(after) - 1n;
}

/** @param {Route} route @param {Feed} feed */
async function commitsPage(route, feed) {
  const path = `feeds/${feed.name}`;
  const top = await pageTop(route, feed);
  const commits = await readLog(route, feed, top < feed.head ? top : feed.head);
  if (commits.length === 0) {
    return feed.floor === 0n
      ? empty("No commit is that early", ["Go to ", link("the first commit", route.path, { at: 1 }), "."])
      : empty("These commits have left the log", [link("Read the records that are kept", `${path}/records`), "."]);
  }

  const listed = commits.filter(({ commit }) => commit > top - LISTED).reverse();
  const oldest = listed[listed.length - 1].commit;
  /** @param {Commit} c */
  const views = ({ commit }) =>
    feed.keyed
      ? [link("Diff", `${path}/diff`, { to: commit }), " · ", link("Table", `${path}/table`, { at: commit })]
      : commitLink(feed, commit, "Records");
  /**
   * @param {string} title
   * @param {string} style
   * @param {"as_of" | "author" | "approved_by"} field
   * @returns {Column<Commit>[]} the column, if any of the commits has that
   */
  const given = (title, style, field) => (listed.some((c) => c[field]) ? [[title, style, (c) => visible(c[field] ?? "")]] : []);
  return [
    chart(feed.name, commits),
    table(
      "Commits",
      [
        ["Commit", "", (c) => h("strong", {}, commitLink(feed, c.commit))],
        ["Time", "quiet tight", (c) => time(c.time)],
        ...given("Date", "", "as_of"),
        ...given("Author", "minor", "author"),
        ...given("Approved by", "minor", "approved_by"),
        ["Message", "grow minor", (c) => c.message && h("bdi", { title: c.message }, visible(c.message))],
        ["Records", "number", (c) => count(c.records)],
        ["Size", "number minor", (c) => bytes(c.bytes)],
        ["First offset", "number minor", (c) => String(c.first_offset)],
        ["Stream", "number minor", (c) => link(String(c.stream), `${path}/streams/${c.stream}`)],
        ["Show", "", views],
      ],
      listed,
    ),
    pager(
      route,
      `Commits ${listed[0].commit} to ${oldest}`,
      top < feed.head && route.with({ at: undefined, after: top + LISTED + 1n }),
      oldest > feed.floor + 1n && route.with({ at: undefined, after: oldest }),
    ),
  ];
}

/** @param {Route} route @param {Feed} feed @param {bigint} newest @returns {Promise<Commit[]>} those to chart, oldest first */
async function readLog(route, feed, newest) {
  /** @type {Commit[]} */
  const commits = [];
  // Long messages can make the server cut a page short.
  for (let from = newest - CHARTED > feed.floor ? newest - CHARTED : feed.floor; from < newest; ) {
    /** @type {{commits: Commit[]}} */
    const page = await get(`feeds/${feed.name}/log`, { from, limit: newest - from }, route.signal);
    commits.push(...page.commits);
    from = page.commits.at(-1)?.commit ?? newest;
  }
  return commits;
}
