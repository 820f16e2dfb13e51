// What to say of a key prefix that matches nothing.

/** @import {Route} from "./route.js" */
/** @import {Feed, Table} from "./types.js" */
import { get, unless } from "./api.js";
import { h } from "./dom.js";
import { visibleKey } from "./format.js";
import { empty } from "./widgets.js";

/** @param {Route} route @param {Feed} feed @param {string} prefix @param {string} at */
export async function hasKeys(route, feed, prefix, at) {
  /** @type {Table | undefined} */
  const page = await unless(get(`feeds/${feed.name}/table`, { prefix, at, limit: 1, payload: "false" }, route.signal), "invalid_request");
  return Boolean(page?.records.length || page?.next);
}

/** @param {Route} route @param {Feed} feed @param {string} prefix @param {string} at */
export async function noKeyMatches(route, feed, prefix, at) {
  const composite = JSON.stringify(prefix.split(",")).slice(0, -'"]'.length);
  const meant = (await hasKeys(route, feed, composite, at)) && h("a", { href: route.with({ prefix: composite }) }, visibleKey(composite));
  return empty("No key starts with that", ["Letter case and spaces count.", meant && [" Composite keys start as ", meant, " does."]]);
}
