// The lines with which other programs read a table. None has a token in it.

/** @import {Route} from "./route.js" */
/** @import {Feed} from "./types.js" */
import { serverURL } from "./advice.js";
import { h } from "./dom.js";

/** @param {string} title @param {string[]} lines */
function snippet(title, lines) {
  return [h("h3", {}, title), h("pre", { class: "command" }, lines.join("\n"))];
}

/** A feed's name has no quotes or other marks that would need escaping. @param {Route} _route @param {Feed} feed */
export async function useView(_route, feed) {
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
  ];
}
