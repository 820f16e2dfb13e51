// A table of records, each of which opens to show all that it has.

/** @import {Child} from "./dom.js" */
/** @import {Feed, FeedRecord} from "./types.js" */
/** @import {Column} from "./widgets.js" */
import { h } from "./dom.js";
import { time, visible, visibleKey } from "./format.js";
import { payload, preview } from "./payload.js";
import { link } from "./widgets.js";

/** @param {Feed} feed @param {bigint} commit @param {string} [label] */
export function commitLink(feed, commit, label = String(commit)) {
  return commit > feed.floor ? link(label, `feeds/${feed.name}/records`, { from: commit - 1n, to: commit }) : gone(label);
}

/** @param {Feed} feed @param {FeedRecord} record */
function streamLink(feed, { stream, commit }) {
  return commit === undefined || commit > feed.floor ? link(String(stream), `feeds/${feed.name}/streams/${stream}`) : gone(String(stream));
}

/** @param {string} label of a commit or a stream */
function gone(label) {
  return h("span", { class: "quiet", title: "It has left the log." }, label);
}

/** @param {Feed} feed @param {string} key */
export function keyLink(feed, key) {
  const label = h("bdi", { class: "code" }, visibleKey(key));
  return feed.keyed ? link(label, `feeds/${feed.name}/history`, { key }) : label;
}

/**
 * @param {Feed} feed
 * @param {"offset" | "seq"} numberedBy
 * @returns {Column<FeedRecord>[]}
 */
export function recordColumns(feed, numberedBy) {
  return [
    [numberedBy === "seq" ? "Seq" : "Offset", "", (r) => opener(feed, r, String(r[numberedBy]))],
    ["Commit", "number minor", (r) => r.commit !== undefined && commitLink(feed, r.commit)],
    ["Key", "key", (r) => r.key !== undefined && keyLink(feed, r.key)],
    ["Version", "number minor", (r) => r.version?.toString()],
    ["Value", "grow", preview],
    ["Appended", "quiet minor", (r) => time(r.time)],
  ];
}

/** @param {Feed} feed @param {FeedRecord} record @param {string} label */
function opener(feed, record, label) {
  const button = h("button", { type: "button", class: "opener", "aria-expanded": "false" }, label);
  button.addEventListener("click", () => {
    const row = /** @type {HTMLTableRowElement} */ (button.closest("tr"));
    const open = button.ariaExpanded === "false";
    button.ariaExpanded = String(open);
    if (open) row.after(h("tr", { class: "opened" }, h("td", { colspan: row.cells.length }, recordDetail(feed, record))));
    else row.nextElementSibling?.remove();
  });
  return button;
}

/** @param {Feed} feed @param {FeedRecord} record */
export function recordDetail(feed, record) {
  const { offset, commit, seq, key, version, fingerprint, sha256, headers = {} } = record;
  /** @type {[Child, Child][]} */
  const facts = [
    ["Key", key !== undefined && keyLink(feed, key)],
    ["Version", version?.toString()],
    ["Offset", offset !== undefined && link(String(offset), `feeds/${feed.name}/records/${offset}`)],
    ["Commit", commit !== undefined && commitLink(feed, commit)],
    ["Stream", [streamLink(feed, record), `, seq ${seq}`]],
    ["Appended", record.time],
    ["Fingerprint", fingerprint],
    ["SHA-256", sha256],
  ];
  /** @param {[Child, Child][]} pairs */
  const list = (pairs) =>
    h(
      "dl",
      { class: "facts" },
      pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
    );
  const given = Object.entries(headers);
  return h(
    "div",
    { class: "detail" },
    payload(record),
    h(
      "div",
      {},
      list(facts),
      given.length > 0 && [h("h3", {}, "Headers"), list(given.map(([name, value]) => [visible(name), visible(value)]))],
    ),
  );
}
