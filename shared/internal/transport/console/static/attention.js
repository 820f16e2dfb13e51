// What needs attention, as the status route has it.

/** @import {Route} from "./route.js" */
/** @import {Attention, Feed, Info} from "./types.js" */
/** @import {Tone} from "./widgets.js" */
import { allows } from "./advice.js";
import { get } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { count, duration, visible } from "./format.js";
import { href } from "./route.js";
import { badge, link, switcher } from "./widgets.js";

/** While every kind is listed, each has only so many rows, so that none can bury another. */
const SHOWN_OF_EACH = 3;
const MOST_SHOWN = 200;

/** The kinds, in the order in which they are listed, and the view of a feed that tells more. @type {Map<string, [Tone, string?]>} */
const KINDS = new Map([
  ["late", ["bad", "arrivals"]],
  ["refused", ["bad", "arrivals"]],
  ["held", ["accent"]],
  ["truncated", ["bad"]],
  ["feed_failing", ["bad"]],
  ["source_stopped", ["bad"]],
  ["webhook_failing", ["bad"]],
  ["webhook_paused", ["warn"]],
  ["dead_letters", ["warn"]],
  ["lagging", ["warn"]],
  ["open_load", ["accent"]],
]);

/** @param {string} kind */
const label = (kind) => kind.replaceAll("_", " ");

/** @param {AbortSignal} signal @returns {Promise<Map<string, Attention[]>>} all that there is, by kind, each from the oldest */
async function readStatus(signal) {
  /** @type {Attention[]} */
  const items = [];
  /** @type {string | undefined} */
  let after;
  do {
    /** @type {{items: Attention[], next?: string}} */
    const page = await get("status", { after }, signal);
    items.push(...page.items);
    after = page.next;
  } while (after);
  items.sort((a, b) => Date.parse(a.since) - Date.parse(b.since));
  const kinds = [...new Set([...KINDS.keys(), ...items.map(({ kind }) => kind)])];
  const byKind = Map.groupBy(items, ({ kind }) => kind);
  return new Map(kinds.filter((kind) => byKind.has(kind)).map((kind) => [kind, byKind.get(kind) ?? []]));
}

/** @param {Route} route @param {Info} info @param {Feed[]} feeds */
export async function attention(route, info, feeds) {
  const byKind = await readStatus(route.signal);
  if (byKind.size === 0 && feeds.length === 0) return null;
  const chosen = byKind.get(route.params.kind ?? "");
  const shown = chosen?.slice(0, MOST_SHOWN) ?? [...byKind.values()].flatMap((items) => items.slice(0, SHOWN_OF_EACH));
  const left = (chosen ?? [...byKind.values()].flat()).length - shown.length;
  const choices = [
    { label: "all", href: href(route.path, { ...route.params, kind: undefined }), current: !chosen },
    ...[...byKind].map(([kind, items]) => ({
      label: `${count(items.length)} ${label(kind)}`,
      href: href(route.path, { ...route.params, kind }),
      current: items === chosen,
    })),
  ];
  const caveats = [
    left > 0 && `${count(left)} more: ${chosen ? "`sealfeed status` lists them all" : "choose a kind to see them"}.`,
    feeds.some((feed) => !allows(info, "consume", feed.name)) && "This token cannot see subscriptions, so they were not checked.",
  ];
  return h(
    "section",
    { class: "card attention" },
    h(
      "header",
      {},
      h("h2", {}, byKind.size > 0 ? "Needs attention" : "Nothing needs attention"),
      byKind.size > 0 && switcher("choices", "Kind", choices),
      h("span", { class: "quiet" }, caveats.filter(Boolean).join(" ")),
    ),
    h(
      "ul",
      {},
      shown.map((item) => row(info, item)),
    ),
  );
}

/** @param {Info} info @param {Attention} item */
function row(info, item) {
  const [tone = "warn"] = KINDS.get(item.kind) ?? [];
  return h(
    "li",
    {},
    h("span", {}, badge(label(item.kind), tone)),
    h("strong", {}, subject(info, item)),
    h("span", {}, visible(item.detail), h("small", { class: "quiet" }, ` · since ${duration(age(item.since))} ago`)),
  );
}

/** @param {Info} info @param {Attention} item */
function subject(info, { kind, feed, stream, subscription }) {
  if (subscription) return link(subscription, `subscriptions/${subscription}`);
  const name = stream ? `${feed}, stream ${stream}` : feed;
  const [, view] = KINDS.get(kind) ?? [];
  const path = ["feeds", feed, stream ? `streams/${stream}` : view].filter(Boolean).join("/");
  return allows(info, "read", feed) ? link(name, path) : name;
}
