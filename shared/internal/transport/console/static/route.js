// The console's state is the URL's fragment, such as #/feeds/orders/records?mode=LATEST.
// A browser never sends a fragment, so keys in it stay out of logs and referrers.

/** @import {Feed} from "./types.js" */
/** @typedef {Record<string, string | bigint | number | undefined>} Params */

/** @param {Params} params @returns {string} a query with its "?", without the empty values */
export function queryString(params) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  return given.length === 0 ? "" : `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {string} path @param {Params} [params] */
export function href(path, params = {}) {
  return `#/${path}${queryString(params)}`;
}

/** One showing of one URL. Its signal fires when the user moves on. */
export class Route {
  /** @param {string} hash @param {AbortSignal} signal */
  constructor(hash, signal) {
    const [path, ...query] = hash.replace(/^#\/?/, "").split("?");
    this.parts = path.split("/").filter(Boolean);
    this.path = this.parts.join("/");
    /** @type {Record<string, string | undefined>} */
    this.params = Object.fromEntries([...new URLSearchParams(query.join("?"))].filter(([, value]) => value !== ""));
    this.signal = signal;
    /** The feed that is shown, once it has been read. @type {Feed | undefined} */
    this.feed = undefined;
    /** How the times in the URL were read. @type {Set<string>} */
    this.remarks = new Set();
  }

  /** @param {Params} changes @returns {string} a link to the first page of this view, with those changes */
  with(changes) {
    return href(this.path, { ...this.params, after: undefined, head: undefined, ...changes });
  }

  /** Adds to the URL without showing it again, so that a refresh and Back find them. @param {Record<string, string>} params */
  remember(params) {
    if (this.signal.aborted) return;
    Object.assign(this.params, params);
    history.replaceState(null, "", href(this.path, this.params));
  }
}

/** Shows the present URL afresh. */
export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {string} link */
export function go(link) {
  if (link === location.hash) refresh();
  else location.hash = link;
}
