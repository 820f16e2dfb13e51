// The list of feeds.

/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { feedBadges } from "./feed.js";
import { bytes, count, plural } from "./format.js";
import { currentToken } from "./token.js";
import { empty, heading, link, pager, table } from "./widgets.js";

/** @param {Route} route */
export async function feedsView(route) {
  /** @type {{feeds: Feed[], next?: string}} */
  const { feeds, next } = await get("feeds", { after: route.params.after, limit: 50 }, route.signal);
  if (feeds.length === 0 && !next && !route.params.after) {
    return [heading("Feeds"), empty(currentToken() ? "No feeds that this token can see" : "No feeds yet",
      "A feed is a named history of commits. Make one, and load a file into it:",
      "sealfeed feed create orders\nsealfeed append orders --file orders.csv --key id")];
  }
  return [
    heading("Feeds"),
    table("Feeds", [
      ["Name", "", (feed) => h("strong", {}, link(feed.name, `feeds/${feed.name}`))],
      ["Settings", "grow", feedBadges],
      ["Head", "number", (feed) => String(feed.head)],
      ["Floor", "number", (feed) => String(feed.floor)],
      ["Records", "number", (feed) => count(feed.records)],
      ["Size", "number", (feed) => bytes(feed.bytes)],
    ], feeds),
    pager(route, plural(feeds.length, "feed"), next),
  ];
}
