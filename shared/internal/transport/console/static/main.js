// Shows the view that the URL names. A view loads what it needs, and gives its elements.

/** @import {Child} from "./dom.js" */
import { get, hasCode } from "./api.js";
import { commitsView } from "./commits.js";
import { diffView } from "./diff.js";
import { find, fragment } from "./dom.js";
import { inFeed } from "./feed.js";
import { feedsView } from "./feeds.js";
import { historyView } from "./history.js";
import { onKey } from "./keyboard.js";
import { problemPanel } from "./problem.js";
import { recordsView, recordView } from "./records.js";
import { refresh, Route } from "./route.js";
import { streamsView, streamView } from "./streams.js";
import { allSubscriptionsView, subscriptionsView, subscriptionView } from "./subscriptions.js";
import { setUpTheme } from "./theme.js";
import { currentToken, tokenPrompt, useToken } from "./token.js";
import { empty, link } from "./widgets.js";

/** A * is a name or a number. @type {Record<string, (route: Route) => Promise<Child>>} */
const VIEWS = {
  "": feedsView,
  "feeds": feedsView,
  "feeds/*": inFeed(commitsView),
  "feeds/*/records": inFeed(recordsView),
  "feeds/*/records/*": inFeed(recordView),
  "feeds/*/history": inFeed(historyView),
  "feeds/*/diff": inFeed(diffView),
  "feeds/*/streams": inFeed(streamsView),
  "feeds/*/streams/*": inFeed(streamView),
  "feeds/*/subscriptions": inFeed(subscriptionsView),
  "subscriptions": allSubscriptionsView,
  "subscriptions/*": subscriptionView,
};

const main = find("main");
let showing = new AbortController();
let shownHash = location.hash;

/** @param {Route} route @returns {Promise<Child>} */
async function load(route) {
  // Views put these parts in the API's paths, so only a well-formed name gets through.
  const pattern = route.parts.map((part, i) => (i % 2 === 0 ? part : /^[A-Za-z0-9][\w.-]*$/.test(part) ? "*" : "?")).join("/");
  if (!Object.hasOwn(VIEWS, pattern)) return empty("No such page", ["The link may be cut short. ", link("List the feeds", ""), "."]);
  try {
    const content = await VIEWS[pattern](route);
    void describeServer();
    return content;
  } catch (error) {
    if (route.signal.aborted) return null;
    return hasCode(error, "unauthorized") ? tokenPrompt(/** @type {Error} */ (error).message) : problemPanel(route, error);
  }
}

async function show() {
  showing.abort();
  showing = new AbortController();
  const route = new Route(location.hash, showing.signal);
  main.ariaBusy = "true";
  const content = await load(route);
  if (route.signal.aborted) return;

  const focused = document.activeElement;
  main.replaceChildren(fragment(content));
  main.ariaBusy = "false";
  document.title = [...route.parts.slice(1).reverse(), "Sealfeed"].join(" · ");
  const inSubscriptions = route.parts[0] === "subscriptions";
  find("#to-feeds").ariaCurrent = inSubscriptions ? null : "true";
  find("#to-subscriptions").ariaCurrent = inSubscriptions ? "true" : null;
  find("#forget").hidden = !currentToken();
  if (location.hash !== shownHash) scrollTo(0, 0);
  shownHash = location.hash;
  placeFocus(focused);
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

async function describeServer() {
  const label = find("#server");
  if (label.textContent) return;
  try {
    /** @type {{version: string, backend: string}} */
    const { version, backend } = await get("info", {});
    label.textContent = `Sealfeed ${version} · ${backend}`;
  } catch {
    // The next view tries again.
  }
}

setUpTheme(find("#theme"));
find("#skip").addEventListener("click", () => viewStart()?.focus());
find("#refresh").addEventListener("click", refresh);
find("#forget").addEventListener("click", () => useToken(""));
addEventListener("keydown", onKey);
addEventListener("hashchange", show);
void show();
