// Links between the pages of a list.

/** @import {Params, Route} from "./route.js" */
import { h } from "./dom.js";
import { href } from "./route.js";

// A cursor only leads forwards, so the tab remembers the page that each Next link was on.
const KEY = "sealfeed.pages";
const MOST_REMEMBERED = 500;

/** @type {Map<string, string>} */
let pageBefore = new Map();
try {
  pageBefore = new Map(JSON.parse(sessionStorage.getItem(KEY) ?? "[]"));
} catch {
  // Storage is blocked, so pages are remembered until a reload.
}

function save() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify([...pageBefore].slice(-MOST_REMEMBERED)));
  } catch {
    // As above.
  }
}

/** Forgets every page, since a cursor may hold a key. */
export function forgetPages() {
  pageBefore.clear();
  save();
}

/**
 * @param {Route} route
 * @param {string} summary of this page
 * @param {string | false | undefined} previous
 * @param {string | false | undefined} next
 */
export function pager(route, summary, previous, next) {
  /** @param {string} label @param {string | false | undefined} target */
  const button = (label, target) => target && h("a", { id: label.toLowerCase(), class: "button", href: target }, label);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    h("span", {}, summary),
    button("First", route.params.after && route.with({})),
    button("Previous", previous),
    button("Next", next),
  );
}

/**
 * A pager for a list that the API pages by cursor.
 * @param {Route} route
 * @param {string} summary of this page
 * @param {string | undefined} after where the next page starts, if there is one
 * @param {Params} [pinned] what else the pages must share, this one included when the reader comes back to it
 */
export function cursorPager(route, summary, after, pinned = {}) {
  const here = href(route.path, { ...route.params, ...pinned });
  const next = after && route.with({ after, ...pinned });
  if (next) {
    pageBefore.delete(canonical(next)); // It is then the newest, and the last to be forgotten.
    pageBefore.set(canonical(next), here);
    save();
  }
  return pager(route, summary, pageBefore.get(canonical(here)), next);
}

/** @param {string} link @returns {string} the same text whatever the order of its parameters */
function canonical(link) {
  return link.split(/[?&]/).sort().join("&");
}
