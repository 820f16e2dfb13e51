// What needs attention, worst first.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Feed, Info, Stream, Subscription} from "./types.js" */
import { allows } from "./advice.js";
import { getAll, mapInLanes, unless } from "./api.js";
import { h } from "./dom.js";
import { age, duration, plural, visible } from "./format.js";
import { expiry } from "./streams.js";
import { backlogText, deadLettersText, isLagging, pushFailure } from "./subscription.js";
import { badge, link, reveal } from "./widgets.js";

const SHOWN = 8;

/** Each feed with an unfinished stream costs a request, so only this many are asked: those whose streams are oldest. */
const MOST_FEEDS_ASKED = 40;

/** The kinds of trouble, from the worst. */
const TONES = /** @type {const} */ ({
  "truncated": "bad",
  "feed failing": "bad",
  "webhook failing": "bad",
  "lagging": "warn",
  "dead letters": "warn",
  "open load": "accent",
});

/**
 * Of two of one kind, the one with the greater size is worse.
 * @typedef {{kind: keyof typeof TONES, size: number, subject: Child, detail: Child}} Trouble
 */

/** @param {Route} route @param {Info} info @param {{items: Feed[], complete: boolean}} feeds */
export async function attention(route, info, feeds) {
  const unsealed = feeds.items
    .filter((feed) => feed.oldest_unsealed && allows(info, "read", feed.name))
    .sort((a, b) => Date.parse(a.oldest_unsealed ?? "") - Date.parse(b.oldest_unsealed ?? ""));
  /** @type {[{items: Subscription[], complete: boolean}, Trouble[][]]} */
  const [subscriptions, loads] = await Promise.all([
    getAll("subscriptions", {}, route.signal),
    mapInLanes(unsealed.slice(0, MOST_FEEDS_ASKED), (feed) => openLoads(route, feed)),
  ]);
  const troubles = [...feeds.items.flatMap(feedTroubles), ...subscriptions.items.flatMap(subscriptionTroubles), ...loads.flat()];
  if (troubles.length === 0 && feeds.items.length === 0) return null;
  const caveats = [
    feeds.items.some((feed) => !allows(info, "consume", feed.name)) && "This token cannot see subscriptions, so they were not checked.",
    !(feeds.complete && subscriptions.complete) && "There are too many feeds or subscriptions to check them all.",
    unsealed.length > MOST_FEEDS_ASKED && `${plural(unsealed.length - MOST_FEEDS_ASKED, "more feed")} may have newer open loads.`,
  ];
  return troubleList(troubles, caveats.filter(Boolean).join(" "));
}

/** @param {Trouble[]} troubles @param {string} caveat about what was not checked */
export function troubleList(troubles, caveat) {
  const kinds = Object.keys(TONES);
  const sorted = troubles.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || b.size - a.size);
  /** @param {Trouble[]} some */
  const draw = (some) =>
    h(
      "ul",
      {},
      some.map(({ kind, subject, detail }) =>
        h("li", {}, h("span", {}, badge(kind, TONES[kind])), h("strong", {}, subject), h("span", {}, detail)),
      ),
    );
  return h(
    "section",
    { class: "card attention" },
    h("header", {}, h("h2", {}, sorted.length > 0 ? "Needs attention" : "Nothing needs attention"), h("span", { class: "quiet" }, caveat)),
    draw(sorted.slice(0, SHOWN)),
    sorted.length > SHOWN && reveal(`Show ${sorted.length - SHOWN} more`, () => draw(sorted.slice(SHOWN))),
  );
}

/** @param {Feed} feed @returns {Trouble[]} */
function feedTroubles({ name, last_error }) {
  return last_error ? [{ kind: "feed failing", size: 0, subject: link(name, `feeds/${name}`), detail: visible(last_error) }] : [];
}

/** @param {Subscription} s @returns {Trouble[]} */
export function subscriptionTroubles(s) {
  /** @type {Trouble[]} */
  const troubles = [];
  /** @param {Trouble["kind"]} kind @param {bigint} size @param {Child} detail */
  const add = (kind, size, detail) => troubles.push({ kind, size: Number(size), subject: link(s.name, `subscriptions/${s.name}`), detail });
  const failure = pushFailure(s);
  if (failure) add("webhook failing", s.lag_s, [failure, ` The backlog is ${backlogText(s)}.`]);
  if (s.truncated) add("truncated", s.lag_s, `Records of ${s.feed} that it had not read are gone. Its reads fail until it is moved.`);
  else if (isLagging(s) && !failure) add("lagging", s.lag_s, `${duration(s.lag_s)} behind ${s.feed}, with a backlog of ${backlogText(s)}.`);
  if (s.dead_letters?.records) add("dead letters", s.dead_letters.records, deadLettersText(s.dead_letters));
  return troubles;
}

/** @param {Route} route @param {Feed} feed @returns {Promise<Trouble[]>} */
async function openLoads(route, feed) {
  /** @type {{items: Stream[]} | undefined} */
  const streams = await unless(getAll(`feeds/${feed.name}/streams`, { state: "open" }, route.signal), "feed_not_found");
  return (streams?.items ?? [])
    .filter((stream) => !stream.auto)
    .map((stream) => ({
      kind: "open load",
      size: -Date.parse(stream.opened ?? ""),
      subject: link(`${feed.name}, stream ${stream.stream}`, `feeds/${feed.name}/streams/${stream.stream}`),
      detail: `Open for ${duration(age(stream.opened))}, with ${plural(stream.records, "record")}. It ${expiry(stream)}.`,
    }));
}
