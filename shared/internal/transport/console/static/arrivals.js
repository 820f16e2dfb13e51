// A feed's arrivals against what is expected of it, and its last refusal.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Commit, Feed, Refusal} from "./types.js" */
import { get } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { count, duration, time, visible, visibleKey } from "./format.js";
import { commitLink } from "./record-table.js";
import { badge, empty, link, notice, stats, table } from "./widgets.js";

const LISTED = 30n;

/** @param {Feed} feed @returns {number} the seconds until it is late; below 0 once it is */
function secondsLeft({ expect_every_s, last_arrival }) {
  return expect_every_s ? Number(expect_every_s) - age(last_arrival) : Infinity;
}

/** @param {Feed} feed @returns {Child} */
export function arrivalNotices(feed) {
  const more = () => link("Details", `feeds/${feed.name}/arrivals`);
  return [
    secondsLeft(feed) < 0 && notice([`This feed is ${duration(-secondsLeft(feed))} late. `, more()], "bad"),
    feed.last_refusal && notice(["Its last load was refused, at ", time(feed.last_refusal.time), ". ", more()], "bad"),
  ];
}

/** @param {Route} route @param {Feed} feed */
export async function arrivalsView(route, feed) {
  if (!feed.expect_every_s && !feed.last_refusal) return empty("Nothing is expected", "This feed has no schedule, and no refused load.");
  return [feed.last_refusal && refusal(feed, feed.last_refusal), Boolean(feed.expect_every_s) && (await schedule(route, feed))];
}

/** @param {Route} route @param {Feed} feed */
async function schedule(route, feed) {
  const every = Number(feed.expect_every_s);
  const from = feed.head - LISTED > feed.floor ? feed.head - LISTED : feed.floor;
  /** @type {{commits: Commit[]}} */
  const { commits } = await get(`feeds/${feed.name}/log`, { from, limit: LISTED }, route.signal);
  const rows = commits.map((commit, i) => ({ ...commit, gap: i > 0 ? age(commits[i - 1].time) - age(commit.time) : undefined }));
  const left = secondsLeft(feed);
  return [
    h("h2", {}, "Arrivals"),
    stats([
      ["Expected every", duration(every)],
      ["Last arrival", feed.last_arrival && time(feed.last_arrival)],
      ["Next", left < 0 ? badge(`${duration(-left)} late`, "bad") : `due in ${duration(left)}`],
    ]),
    h("p", { class: "hint" }, "A load that changes nothing is an arrival too, but leaves no commit."),
    table(
      "Arrivals",
      [
        ["Commit", "", (c) => commitLink(feed, c.commit)],
        ["Time", "quiet tight", (c) => time(c.time)],
        ["After the one before", "grow", ({ gap }) => gap !== undefined && (gap > every ? badge(duration(gap), "warn") : duration(gap))],
        ["Records", "number", (c) => count(c.records)],
      ],
      rows.reverse(),
    ),
  ];
}

/** @param {Feed} feed @param {Refusal} refused */
function refusal(feed, { cause, line, counts = [], cells = [] }) {
  /** @param {{column?: string}} where */
  const column = ({ column = "" }) => h("bdi", {}, visibleKey(column));
  /** @param {{check: string, column?: string}} failed */
  const lines = (failed) =>
    cells
      .filter((cell) => cell.check === failed.check && cell.column === failed.column)
      .map((cell) => cell.line)
      .join(", ");
  return [
    h("h2", {}, "The last refusal"),
    h("p", {}, "Its cause is ", badge(cause.replaceAll("_", " "), "bad"), line ? `, at line ${line}.` : ".", " Nothing of it was stored."),
    feed.last_error && h("p", {}, visible(feed.last_error)),
    counts.length > 0 &&
      table(
        "Failed checks",
        [
          ["Check", "", (failed) => failed.check],
          ["Column", "wrap", column],
          ["Cells", "number", (failed) => count(failed.cells)],
          ["First lines", "grow", lines],
        ],
        counts,
      ),
  ];
}
