// Says what went wrong, and offers a way on.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
import { hasCode, Problem } from "./api.js";
import { h } from "./dom.js";
import { visible } from "./format.js";
import { href, refresh } from "./route.js";
import { currentToken, useToken } from "./token.js";

const RECONNECT_MS = 2000;

/** @type {Record<string, string | undefined>} */
const TITLES = {
  commit_truncated: "That part of the feed is gone",
  corrupt: "Stored data is damaged",
  upgrade_required: "This data needs a newer Sealfeed",
  feed_not_found: "No such feed",
  feed_not_keyed: "This feed has no keys",
  forbidden: "Not allowed",
  invalid_cursor: "That position cannot be used",
  position_ahead: "That is past the head",
  record_not_found: "No such record",
  stream_aborted: "This stream was aborted",
  stream_not_found: "No such stream",
  stream_truncated: "This stream is gone",
  subscription_not_found: "No such subscription",
  throttled: "The server is busy",
  timeout: "The server is not answering",
  too_large: "That range is too large",
  unavailable: "The server is unavailable",
  unreachable: "Cannot reach the server",
};

/**
 * Gives the content, or the problem in its place, so that the form above it stays to be corrected.
 * @param {Route} route
 * @param {Promise<Child>} content
 */
export async function orProblem(route, content) {
  try {
    return await content;
  } catch (error) {
    if (hasCode(error, "unauthorized") || route.signal.aborted) throw error;
    return problemPanel(route, error);
  }
}

/** @param {Route} route @param {unknown} error */
export function problemPanel(route, error) {
  if (!(error instanceof Problem)) reportError(error);
  const problem = error instanceof Problem ? error : new Problem({ code: "console_error", detail: String(error) });
  const reconnects = problem.passing && route.params.tail !== undefined;
  if (reconnects) setTimeout(() => route.signal.aborted || refresh(), Math.max(RECONNECT_MS, problem.retryAfterMS));
  return h(
    "section",
    { class: "card state problem", role: "alert" },
    h("h2", {}, TITLES[problem.code] ?? "That did not work"),
    h("p", {}, visible(problem.message)),
    reconnects && h("p", { class: "status warn" }, "Reconnecting: the tail starts when the server answers."),
    h("div", { class: "actions" }, waysOn(route, problem)),
    h("small", {}, problem.code, problem.requestID && ` · request ${problem.requestID}`),
  );
}

/** @param {string} label @param {string} target */
function way(label, target) {
  return h("a", { class: "button", href: target }, label);
}

/** @param {Route} route @param {Problem} problem @returns {Child} */
function waysOn(route, problem) {
  const feed = `feeds/${route.parts[1]}`;
  switch (problem.code) {
    case "commit_truncated":
      return pastTheFloor(route, problem.floor ?? 0n);
    case "stream_truncated":
      return way(`Go to stream ${problem.firstStream}`, href(`${feed}/streams/${problem.firstStream}`));
    case "stream_aborted":
    case "stream_not_found":
      return way("List the streams", href(`${feed}/streams`, { state: "all" }));
    case "feed_not_keyed":
    case "record_not_found":
      return way("Read the records", href(`${feed}/records`));
    case "feed_not_found":
      return way("List the feeds", href(""));
    case "subscription_not_found":
      return way("List the subscriptions", href("subscriptions"));
    case "forbidden":
      return [
        way("Back to the feeds", href("")),
        currentToken() && h("button", { type: "button", onclick: () => useToken("") }, "Use another token"),
      ];
    case "invalid_cursor":
    case "invalid_request":
    case "position_ahead":
    case "too_large":
      return way("Reset this view", href(route.path));
    default:
      return h("button", { type: "button", onclick: refresh }, "Try again");
  }
}

/** @param {Route} route @param {bigint} floor */
function pastTheFloor(route, floor) {
  const [, name, tab] = route.parts;
  const { head = floor, trimmed_through: trimmed = 0n } = route.feed ?? {};
  const first = floor < head ? floor + 1n : head;
  const oldest = "Go to the oldest that is kept";
  if (tab === "commits") return way(oldest, route.with({ at: first }));
  if (!tab || tab === "table") return way(oldest, route.with({ at: trimmed < floor ? floor : first })); // A trim leaves nothing at the floor.
  const path = `feeds/${name}/${tab === "diff" ? "diff" : "records"}`;
  const { mode, prefix, to = "" } = route.params;
  const kept = { mode, prefix, to: /^\d+$/.test(to) && BigInt(to) > floor ? to : undefined };
  return [
    way(`Go on from commit ${floor}`, href(path, { from: floor, ...kept })),
    way("Start from all that is kept", href(path, { from: "earliest", ...kept })),
  ];
}
