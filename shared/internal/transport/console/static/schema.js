// A feed's columns and checks, and what each version of its schema changed.

/** @import {Route} from "./route.js" */
/** @import {Check, Feed, Schema} from "./types.js" */
import { get, unless } from "./api.js";
import { h } from "./dom.js";
import { visible, visibleKey } from "./format.js";
import { pager } from "./pager.js";
import { commitLink } from "./record-table.js";
import { badge, empty, notice, table } from "./widgets.js";

/** Each version costs a request. */
const VERSIONS_SHOWN = 20;

/**
 * @param {Route} route
 * @param {Feed} feed
 * @param {string | bigint} at
 * @returns {Promise<Schema | undefined>} nothing if the feed had none then, or that part of it is gone
 */
export async function schemaAt(route, feed, at) {
  return feed.schema && unless(get(`feeds/${feed.name}/schema`, { at }, route.signal), "schema_not_found", "commit_truncated");
}

/** @param {Check} check @returns {string} as the flag of `schema set` has it */
function checkText({ kind, columns = [], value, values }) {
  return `${kind} ${[columns.join(","), value ?? values?.join(",")].filter(Boolean).join("=")}`;
}

/** @param {Schema | undefined} before @param {Schema} after @returns {string[]} */
export function schemaChanges(before, after) {
  const [was, is] = [before, after].map((schema) => new Map(schema?.columns.map((column) => [column.name, column])));
  const [hadChecks, hasChecks] = [before, after].map((schema) => (schema?.checks ?? []).map(checkText));
  return [
    before && String(before.key) !== String(after.key) && `the key becomes ${after.key.join(", ")}`,
    ...after.columns.map(({ name, type, declared }) => {
      const old = was.get(name);
      if (!old) return `adds ${name} ${type}`;
      return old.type === type ? declared && !old.declared && `declares ${name} ${type}` : `changes ${name} from ${old.type} to ${type}`;
    }),
    ...[...was.keys()].map((name) => !is.has(name) && `drops ${name}`),
    ...hasChecks.map((check) => !hadChecks.includes(check) && `adds the check ${check}`),
    ...hadChecks.map((check) => !hasChecks.includes(check) && `drops the check ${check}`),
  ].filter((change) => typeof change === "string");
}

/** @param {Route} route @param {Feed} feed @param {bigint} at @returns {Promise<Schema[]>} from that commit's back, and one more */
async function readVersions(route, feed, at) {
  /** @type {Schema[]} */
  const versions = [];
  for (let commit = at; commit > 0n && versions.length <= VERSIONS_SHOWN; ) {
    const schema = await schemaAt(route, feed, commit);
    if (!schema) break;
    versions.push(schema);
    commit = (schema.commit ?? 0n) - 1n;
  }
  return versions;
}

/** @param {Route} route @param {Feed} feed */
export async function schemaView(route, feed) {
  const { after = "" } = route.params;
  const versions = await readVersions(route, feed, /^\d+$/.test(after) ? BigInt(after) : feed.head);
  const [schema] = versions;
  if (!schema) return empty("No schema", feed.schema ? "It was dropped, so the feed takes any record." : "The feed takes any record.");
  const checks = schema.checks ?? [];
  const listed = versions.slice(0, VERSIONS_SHOWN).map((each, i) => ({ schema: each, before: versions[i + 1] }));
  return [
    h("h2", {}, `Columns of version ${schema.version}`),
    table(
      "Columns",
      [
        ["Name", "wrap", ({ name }) => [h("bdi", {}, visibleKey(name)), schema.key.includes(name) && [" ", badge("key", "accent")]]],
        ["Type", "code", ({ type }) => type],
        ["Chosen", "grow quiet", ({ declared }) => (declared ? "declared" : "inferred")],
      ],
      schema.columns,
    ),
    h("h2", {}, "Checks"),
    checks.length > 0
      ? table("Checks", [["Check", "grow", (check) => h("bdi", { class: "code whole" }, visible(checkText(check)))]], checks)
      : notice("It has none but the columns' types."),
    h("h2", {}, "Versions"),
    table(
      "Versions",
      [
        ["Version", "", (each) => String(each.schema.version)],
        ["Commit", "", (each) => commitLink(feed, each.schema.commit ?? 0n)],
        ["Changes", "grow", (each) => h("bdi", { class: "whole" }, visible(versionText(each.before, each.schema)))],
      ],
      listed,
    ),
    pager(route, "", undefined, versions.length > VERSIONS_SHOWN && route.with({ after: versions[VERSIONS_SHOWN].commit })),
  ];
}

/** @param {Schema | undefined} before @param {Schema} schema */
function versionText(before, schema) {
  if (!before && schema.version > 1n) return "the version before it was dropped, or has left the log";
  return schemaChanges(before, schema).join("; ");
}
