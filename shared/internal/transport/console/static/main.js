// Shows the view that the URL names. A view loads what it needs, and gives its elements.

/** @import {Child} from "./dom.js" */
import { serverInfo } from "./advice.js";
import { hasCode } from "./api.js";
import { arrivalsView } from "./arrivals.js";
import { commitsView } from "./commits.js";
import { diffView } from "./diff.js";
import { find, fragment, h } from "./dom.js";
import { inFeed } from "./feed.js";
import { feedsView } from "./feeds.js";
import { historyView } from "./history.js";
import { onKey } from "./keyboard.js";
import { lettersView } from "./letters.js";
import { problemPanel } from "./problem.js";
import { recordsView, recordView } from "./records.js";
import { Route, refresh } from "./route.js";
import { schemaView } from "./schema.js";
import { streamsView, streamView } from "./streams.js";
import { subscriptionView } from "./subscription.js";
import { allSubscriptionsView, subscriptionsView } from "./subscriptions.js";
import { tableView } from "./table.js";
import { setUpTheme } from "./theme.js";
import { currentToken, tokenAccepted, tokenPrompt, useToken } from "./token.js";
import { useView } from "./use.js";
import { empty, link, setTitle } from "./widgets.js";

/**
 * Each path's title and view. A * is a name or a number.
 * @type {Record<string, [title: string, view: (route: Route) => Promise<Child>]>}
 */
const VIEWS = {
  "": ["Feeds", feedsView],
  "feeds": ["Feeds", feedsView],
  "feeds/*": ["", inFeed((route, feed) => (feed.keyed ? tableView : commitsView)(route, feed))],
  "feeds/*/table": ["Table", inFeed(tableView)],
  "feeds/*/commits": ["Commits", inFeed(commitsView)],
  "feeds/*/records": ["Records", inFeed(recordsView)],
  "feeds/*/records/*": ["Record", inFeed(recordView)],
  "feeds/*/history": ["Key history", inFeed(historyView)],
  "feeds/*/diff": ["Diff", inFeed(diffView)],
  "feeds/*/schema": ["Schema", inFeed(schemaView)],
  "feeds/*/arrivals": ["Arrivals", inFeed(arrivalsView)],
  "feeds/*/use": ["Use", inFeed(useView)],
  "feeds/*/streams": ["Streams", inFeed(streamsView)],
  "feeds/*/streams/*": ["Stream", inFeed(streamView)],
  "feeds/*/subscriptions": ["Subscriptions", inFeed(subscriptionsView)],
  "subscriptions": ["Subscriptions", allSubscriptionsView],
  "subscriptions/*": ["Subscription", subscriptionView],
  "subscriptions/*/letters": ["Dead letters", lettersView],
};

/** How long the old view may stay under a new URL. Most views arrive sooner, and then nothing flickers. */
const LINGER_MS = 500;

const main = find("main");
let showing = new AbortController();
let shownHash = location.hash;
let shownToken = currentToken();
/** The control that had the focus when its view was taken away. @type {Element | null} */
let lastFocused = null;

/** @param {Route} route @returns {Promise<Child>} */
async function load(route) {
  // Views put these parts in the API's paths, so only a well-formed name gets through.
  const pattern = route.parts.map((part, i) => (i % 2 === 0 ? part : /^[A-Za-z0-9][\w.-]*$/.test(part) ? "*" : "?")).join("/");
  if (!Object.hasOwn(VIEWS, pattern)) {
    setTitle("No such page");
    return empty("No such page", ["The link may be cut short. ", link("List the feeds", ""), "."]);
  }
  const [title, view] = VIEWS[pattern];
  const [, name, , number] = route.parts;
  setTitle(route.params.tail ? "Live tail" : `${title} ${number ?? ""}`.trim(), name);
  try {
    const [content, { version, backend }] = await Promise.all([view(route), serverInfo(route.signal)]);
    find("#server").textContent = `Sealfeed ${version} · ${backend}`;
    tokenAccepted();
    return content;
  } catch (error) {
    if (route.signal.aborted) return null;
    if (!hasCode(error, "unauthorized")) return problemPanel(route, error);
    setTitle("Token needed");
    return tokenPrompt(/** @type {Error} */ (error).message);
  }
}

/** @param {Child} content */
function replaceView(content) {
  if (document.activeElement !== document.body) lastFocused = document.activeElement;
  main.replaceChildren(fragment(content));
}

async function show() {
  showing.abort();
  showing = new AbortController();
  const route = new Route(location.hash, showing.signal);
  const inSubscriptions = route.parts[0] === "subscriptions";
  find("#to-feeds").ariaCurrent = inSubscriptions ? null : "true";
  find("#to-subscriptions").ariaCurrent = inSubscriptions ? "true" : null;
  find("#forget").hidden = !currentToken();
  main.ariaBusy = "true";

  const clear = () => route.signal.aborted || replaceView(h("p", { class: "loading" }, "Loading…"));
  if (currentToken() !== shownToken) clear();
  shownToken = currentToken();
  const timer = location.hash === shownHash ? undefined : setTimeout(clear, LINGER_MS);
  const content = await load(route);
  clearTimeout(timer);
  if (route.signal.aborted) return;

  replaceView(content);
  main.ariaBusy = "false";
  if (location.hash !== shownHash) scrollTo(0, 0);
  shownHash = location.hash;
  placeFocus(lastFocused);
  lastFocused = null;
}

/** @returns {HTMLElement | null} the view's title, or else its first control */
function viewStart() {
  return main.querySelector("h1[tabindex]") ?? main.querySelector("a, button, input");
}

/** Keeps the keyboard's place: on the control that was used, if the new view has it too. @param {Element | null} before */
function placeFocus(before) {
  /** @type {HTMLElement | null} */
  const asked = main.querySelector("[autofocus]");
  if (asked) asked.focus();
  else if (before && !before.isConnected) (document.getElementById(before.id) ?? viewStart())?.focus({ preventScroll: true });
}

setUpTheme(find("#theme"));
find("#skip").addEventListener("click", () => viewStart()?.focus());
find("#refresh").addEventListener("click", refresh);
find("#forget").addEventListener("click", () => useToken(""));
addEventListener("keydown", onKey);
addEventListener("hashchange", show);
void show();
