// The first page: what needs attention, and the list of feeds.

/** @import {List} from "./list.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { adviseFirstFeed, serverInfo } from "./advice.js";
import { getAll } from "./api.js";
import { attention } from "./attention.js";
import { h } from "./dom.js";
import { feedBadges, recordCount } from "./feed.js";
import { bytes } from "./format.js";
import { sortedList } from "./list.js";
import { orProblem } from "./problem.js";
import { empty, heading, link } from "./widgets.js";

/** @param {Set<string | undefined>} names of all that are listed @returns {List<Feed>} */
const feedList = (names) => ({
  label: "Feeds",
  noun: "feed",
  columns: [
    ["Name", "wrap", (feed) => h("strong", {}, link(feed.name, `feeds/${feed.name}`))],
    ["Settings", "grow minor", (feed) => feedBadges(feed, names.has(feed.forked_from?.feed))],
    ["Head", "number", (feed) => String(feed.head)],
    ["Floor", "number minor", (feed) => String(feed.floor)],
    ["Records", "number", recordCount],
    ["Size", "number minor", (feed) => bytes(feed.bytes)],
  ],
  searched: (feed) => feed.name,
  sorts: { Name: (feed) => feed.name, Head: (feed) => feed.head, Records: (feed) => feed.records, Size: (feed) => feed.bytes },
  sort: "Name",
});

/** @param {Route} route */
export async function feedsView(route) {
  /** @type {{items: Feed[], complete: boolean}} */
  const feeds = await getAll("feeds", {}, route.signal);
  const info = await serverInfo(route.signal);
  const trouble = await orProblem(route, attention(route, info, feeds.items));
  const list = feedList(new Set(feeds.items.map(({ name }) => name)));
  if (feeds.items.length > 0) return [heading("Feeds"), trouble, sortedList(route, list, feeds)];
  const title = info.access ? "No feeds that this token can see" : "No feeds yet";
  return [heading("Feeds"), trouble, empty(title, "A feed is a named history of commits.", adviseFirstFeed(info))];
}
