// A feed's commits, newest first, under a chart.

/** @import {Route} from "./route.js" */
/** @import {Commit, Feed} from "./types.js" */
import { get, Problem } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { bytes, count, time, visible } from "./format.js";
import { commitLink } from "./record-table.js";
import { empty, link, pager, table } from "./widgets.js";

const LISTED = 50;
const CHARTED = 1000n;

/** @param {Route} route @param {Feed} feed */
export async function commitsView(route, feed) {
  const path = `feeds/${feed.name}`;
  if (feed.head === 0n) {
    return empty("No commits yet", "Records become readable when their stream is sealed. Make the first commit:",
      `sealfeed append ${feed.name} --record k1=hello`);
  }
  const { after = String(feed.head + 1n) } = route.params;
  if (!/^\d+$/.test(after)) throw new Problem({ code: "invalid_request", detail: "after, in the URL, must be a commit number" });
  const commits = await readLog(route, feed, BigInt(after) > feed.head ? feed.head : BigInt(after) - 1n);
  if (commits.length === 0) {
    return empty("These commits have left the log",
      [`Commits through ${feed.floor} were dropped or compacted. `, link("Read the records that are kept", `${path}/records`), "."]);
  }

  const listed = commits.slice(-LISTED).reverse();
  const oldest = listed[listed.length - 1].commit;
  const older = oldest > feed.floor + 1n;
  const gone = !older && feed.floor > 0n ? `; those through ${feed.floor} were dropped or compacted` : "";
  return [
    chart(feed.name, commits),
    table("Commits", [
      ["Commit", "", (c) => h("strong", {}, commitLink(feed, c.commit))],
      ["Time (UTC)", "quiet", (c) => time(c.time)],
      ["Message", "grow", (c) => c.message && h("bdi", { title: c.message }, visible(c.message))],
      ["Records", "number", (c) => count(c.records)],
      ["Size", "number", (c) => bytes(c.bytes)],
      ["First offset", "number", (c) => String(c.first_offset)],
      ["Stream", "number", (c) => link(String(c.stream), `${path}/streams/${c.stream}`)],
      ["Show", "", (c) => (feed.keyed ? link("Diff", `${path}/diff`, { from: c.commit - 1n, to: c.commit }) : commitLink(feed, c.commit, "Records"))],
    ], listed),
    pager(route, `Commits ${listed[0].commit} to ${oldest}${gone}`, older ? oldest : undefined),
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
