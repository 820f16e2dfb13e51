// The lines with which other programs read a table. None has a token in it.

/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { advise, serverInfo, serverURL } from "./advice.js";
import { getFile } from "./api.js";
import { h } from "./dom.js";
import { switcher } from "./widgets.js";

/** @param {string} title @param {string[]} lines */
function snippet(title, lines) {
  return [h("h3", {}, title), h("pre", { class: "command" }, lines.join("\n"))];
}

/** @param {Route} route @param {Feed} feed */
async function icebergLines(route, feed) {
  if (!feed.schema?.columns) return h("p", {}, "An Iceberg table needs a schema, and this feed has none.");
  if (!feed.iceberg_s) {
    const commands = [`feed update ${feed.name} --iceberg 5m`];
    const goal = "let DuckDB, Spark and other engines read it as an Iceberg table";
    return advise(await serverInfo(route.signal), { goal, scope: "admin", feed: feed.name, commands });
  }
  /** @type {{placeholder: string, engines: {name: string, lines: string}[]}} */
  const { placeholder, engines } = await getFile("engines.json", route.signal);
  const chosen = engines.find(({ name }) => name === route.params.engine) ?? engines[0];
  const choices = engines.map(({ name }) => ({ label: name, href: route.with({ engine: name }), current: name === chosen.name }));
  const table = feed.name.includes(".") ? feed.name : `default.${feed.name}`;
  return [
    h("p", {}, "In the catalog this feed is the table ", h("code", {}, table), ". Put that in the place of the examples' shop.prices."),
    h("div", { class: "toolbar" }, switcher("choices", "Engine", choices)),
    h("pre", { class: "command", id: "engine-lines" }, chosen.lines.trimEnd().split(placeholder).join(`${serverURL()}/iceberg`)),
  ];
}

/** A feed's name has no quotes or other marks that would need escaping. @param {Route} route @param {Feed} feed */
export async function useView(route, feed) {
  const url = serverURL();
  return [
    h("h2", {}, "Use this table"),
    h("p", { class: "hint" }, "If the server needs a token, put one with the read scope in SEALFEED_TOKEN first."),
    snippet("SQL", [`export SEALFEED_URL='${url}'`, `sealfeed sql 'select * from "${feed.name}" limit 10'`]),
    snippet("Python", [
      "import sealfeed",
      "",
      `table = sealfeed.Client("${url}").feed("${feed.name}").table()`,
      "print(table.to_pandas())",
    ]),
    h("h3", {}, "Iceberg"),
    await icebergLines(route, feed),
  ];
}
