// Commands to suggest. Each runs as printed against this server, and is shown only to a token that may run it.

/** @import {Child} from "./dom.js" */
/** @import {Feed, Info, Scope} from "./types.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { currentToken } from "./token.js";
import { link } from "./widgets.js";

/** @type {{token: string, info: Info} | undefined} */
let known;

/** Describes the server and the token's access. It asks once for each token. @param {AbortSignal} signal */
export async function serverInfo(signal) {
  const token = currentToken();
  if (known?.token !== token) known = { token, info: await get("info", {}, signal) };
  return known.info;
}

/** @param {Info} info @param {Scope} scope @param {string} feed */
export function allows({ access }, scope, feed) {
  if (!access) return true;
  const covered = access.feeds.some((pattern) => (pattern.endsWith("*") ? feed.startsWith(pattern.slice(0, -1)) : feed === pattern));
  return covered && (access.scopes.includes(scope) || access.scopes.includes("admin"));
}

/** A feed's name, which is a link only if the token may follow it. @param {Info} info @param {string} feed */
export function feedLink(info, feed) {
  return allows(info, "read", feed) ? link(feed, `feeds/${feed}`) : feed;
}

export function serverURL() {
  return new URL(".", location.href).href.replace(/\/$/, "").replaceAll("'", "%27");
}

/**
 * Introduces commands, or says why the token could not run them. The goal follows "To", and each command follows "sealfeed".
 * @param {Info} info
 * @param {{goal: string, scope: Scope, feed: string, commands: string[]}} advice
 * @returns {Child}
 */
export function advise(info, { goal, scope, feed, commands }) {
  if (!allows(info, scope, feed)) return h("p", {}, `To ${goal}, you need a token with the ${scope} scope.`);
  const lines = [`export SEALFEED_URL='${serverURL()}'`, ...commands.map((command) => `sealfeed ${command}`)];
  return [
    h("p", {}, currentToken() ? `To ${goal}, put your token in SEALFEED_TOKEN and run:` : `To ${goal}:`),
    h("pre", { class: "command" }, lines.join("\n")),
  ];
}

/** @param {Info} info */
export function adviseFirstFeed(info) {
  const feed = allows(info, "admin", "orders") ? "orders" : (info.access?.feeds[0] ?? "*").replace(/\*$/, "orders").slice(0, 128);
  return advise(info, { goal: "make a feed", scope: "admin", feed, commands: [`feed create ${feed}`, `append ${feed} --record k1=hello`] });
}

/** @param {Info} info @param {Feed} feed */
export function adviseFirstRecord(info, feed) {
  if (feed.schema?.columns) return h("p", {}, "It has a schema, so give it a file with `sealfeed load`.");
  const record = feed.require_version ? `'{"key": "k1", "version": 1, "value": "hello"}'` : "k1=hello";
  const scope = feed.review ? "admin" : "append";
  return advise(info, { goal: "append a record", scope, feed: feed.name, commands: [`append ${feed.name} --record ${record}`] });
}

/** @param {Info} info @param {Feed[]} feeds that it could be on */
export function adviseFirstSubscription(info, feeds) {
  if (feeds.length === 0) return adviseFirstFeed(info);
  const { name: feed, id } = feeds.find(({ name }) => allows(info, "consume", name)) ?? feeds[0];
  // All feeds' subscriptions share their names, and those that are taken may not be visible from here.
  const commands = [`subscribe ${feed.slice(0, 110)}-reader-${id.slice(0, 6)} --feed ${feed}`];
  return advise(info, { goal: "make one", scope: "consume", feed, commands });
}
