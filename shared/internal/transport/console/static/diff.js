// The keys that differ between two commits, with their old and new values.

/** @import {Layout} from "./payload.js" */
/** @import {Route} from "./route.js" */
/** @import {Diff, DiffEntry, Feed, KeyState} from "./types.js" */
import { get } from "./api.js";
import { sideBySide } from "./compare.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { layOut } from "./payload.js";
import { orProblem } from "./problem.js";
import { keyLink } from "./record-table.js";
import { badge, empty, link, pager, paramForm } from "./widgets.js";

/** A diff has no payloads, so each side of each key is a request. This many run at once. */
const LANES = 4;

const KINDS = /** @type {const} */ (["added", "updated", "deleted"]);
const TONES = /** @type {const} */ ({ added: "good", updated: "warn", deleted: "bad" });

/** @param {Route} route @param {Feed} feed */
export async function diffView(route, feed) {
  // By default it shows what one commit changed. A later page's cursor carries its own range.
  const { to = route.params.head ?? String(feed.head) } = route.params;
  const last = /^\d+$/.test(to) ? BigInt(to) : feed.head;
  const { from = String(last > feed.floor ? last - 1n : last) } = route.params;
  return [
    h("div", { class: "toolbar" }, paramForm(route, "Compare", [
      { name: "from", label: "From commit", hint: "the one before", value: from },
      { name: "to", label: "To commit", hint: "head", value: to },
    ]), h("a", { id: "swap", class: "button", href: route.with({ from: to, to: from }) }, "Swap")),
    await orProblem(route, diffPage(route, feed, from, to)),
  ];
}

/** @param {Route} route @param {Feed} feed @param {string} from @param {string} to */
async function diffPage(route, feed, from, to) {
  /** @type {Diff} */
  const diff = await get(`feeds/${feed.name}/diff`, { from, to, after: route.params.after, limit: 20 }, route.signal);
  const entries = KINDS.flatMap((kind) => diff[kind]).sort((a, b) => compareBytes(a.key, b.key));
  if (entries.length === 0 && !diff.next) {
    return empty("No differences", `Every key has the same content at commit ${diff.from} as at commit ${diff.to}. Records with no key are not compared.`);
  }
  const layouts = await readPayloads(route, feed, entries.flatMap(({ before, after }) => [before, after]));
  const partial = diff.next || route.params.after;
  return [
    h("div", { class: "summary" }, h("h2", {}, `Commit ${diff.from} to commit ${diff.to}`),
      KINDS.map((kind) => badge(`${diff[kind].length} ${kind}`, diff[kind].length > 0 ? TONES[kind] : "")),
      partial && "on this page"),
    entries.map((entry, i) => change(feed, entry, layouts[2 * i], layouts[2 * i + 1])),
    pager(route, plural(entries.length, "key"), diff.next, route.params.to ? {} : { head: diff.to }),
  ];
}

/** The server's order of keys, which is not JavaScript's outside the basic plane. @param {string} a @param {string} b */
function compareBytes(a, b) {
  const [x, y] = [a, b].map((key) => new TextEncoder().encode(key));
  const i = x.findIndex((byte, at) => byte !== y[at]);
  return i < 0 ? x.length - y.length : x[i] - (y[i] ?? -1);
}

/** @param {Route} route @param {Feed} feed @param {(KeyState | undefined)[]} states */
async function readPayloads(route, feed, states) {
  /** @type {(Layout | undefined)[]} */
  const layouts = [];
  const queue = states.entries();
  await Promise.all(Array.from({ length: LANES }, async () => {
    for (const [i, state] of queue) {
      if (state) layouts[i] = layOut(await get(`feeds/${feed.name}/records/${state.offset}`, {}, route.signal));
    }
  }));
  return layouts;
}

/** @param {Feed} feed @param {DiffEntry} entry @param {Layout} [before] @param {Layout} [after] */
function change(feed, entry, before, after) {
  /** @param {string} label @param {KeyState} [state] @param {Layout} [layout] */
  const caption = (label, state, layout) => h("div", {}, h("strong", {}, label), state && layout
    ? [` ${layout.form} · version ${state.version} · `, link(`offset ${state.offset}`, `feeds/${feed.name}/records/${state.offset}`)]
    : " absent");
  const kind = !entry.before ? "added" : !entry.after ? "deleted" : "updated";
  return h("article", { class: "card change" },
    h("h3", {}, keyLink(feed, entry.key), badge(kind, TONES[kind])),
    h("div", { class: "pair captions" }, caption("Before", entry.before, before), caption("After", entry.after, after)),
    sideBySide(before, after));
}
