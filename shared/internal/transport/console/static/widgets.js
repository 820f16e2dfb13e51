// The pieces that views are made of.

/** @import {Child} from "./dom.js" */
/** @import {Params, Route} from "./route.js" */
import { h } from "./dom.js";
import { go, href } from "./route.js";

/** @param {Child} label @param {string} path @param {Params} [params] */
export function link(label, path, params) {
  return h("a", { href: href(path, params) }, label);
}

/** @param {string} label @param {"good" | "warn" | "bad" | "accent" | ""} [tone] */
export function badge(label, tone = "") {
  return h("span", { class: `badge ${tone}` }, label);
}

/** @param {Child} title @param {Child} [beside] @param {Child} [parent] a link to the list that it is in */
export function heading(title, beside, parent) {
  return h("div", { class: "heading" }, parent && h("span", { class: "parent" }, parent), h("h1", { tabindex: -1 }, title), beside);
}

/** @param {[label: string, value: Child][]} figures */
export function stats(figures) {
  return h("dl", { class: "stats" }, figures.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))));
}

/** @param {string} title @param {Child} help @param {string} [command] that would change matters */
export function empty(title, help, command) {
  return h("section", { class: "card state" }, h("h2", {}, title), h("p", {}, help), command && h("pre", { class: "command" }, command));
}

/**
 * @template T
 * @typedef {[title: string, style: "number" | "grow" | "key" | "quiet" | "", cell: (item: T) => Child]} Column
 */

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T} item
 */
export function row(columns, item) {
  return h("tr", {}, columns.map(([, style, cell]) => h("td", { class: style }, cell(item))));
}

/**
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} items
 */
export function table(label, columns, items) {
  return h("div", { class: "card scroll" }, h("table", { "aria-label": label },
    h("thead", {}, h("tr", {}, columns.map(([title, style]) => h("th", { scope: "col", class: style }, title)))),
    h("tbody", {}, items.map((item) => row(columns, item)))));
}

/**
 * Links of which one is the present choice.
 * @param {"tabs" | "choices"} style
 * @param {string} label
 * @param {{label: string, href: string, current: boolean, title?: string}[]} links
 */
export function switcher(style, label, links) {
  return h("nav", { class: style, "aria-label": label }, links.map((each) =>
    h("a", { id: `${style}-${each.label.replaceAll(" ", "-")}`, href: each.href, title: each.title, "aria-current": each.current && "true" }, each.label)));
}

/**
 * A form whose fields are parameters of the URL.
 * @param {Route} route
 * @param {string} action
 * @param {{name: string, label: string, hint: string, value?: string, exact?: boolean}[]} fields an exact one keeps its outer spaces
 */
export function paramForm(route, action, fields) {
  const inputs = fields.map(({ name, hint, value, exact }) => h("input", {
    id: `field-${name}`, class: exact && "wide", value: value ?? route.params[name], placeholder: hint, autocomplete: "off", spellcheck: "false",
  }));
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    go(route.with(Object.fromEntries(fields.map(({ name, exact }, i) => [name, exact ? inputs[i].value : inputs[i].value.trim()]))));
  };
  return h("form", { onsubmit }, fields.map(({ label }, i) => h("label", {}, label, inputs[i])), h("button", { id: "submit" }, action));
}

/** A cursor only leads forwards, so this remembers the page that each link was found on. @type {Map<string, string>} */
const pageBefore = new Map();

/**
 * @param {Route} route
 * @param {string} summary of this page
 * @param {string | bigint | undefined} after where the next page starts, if there is one
 * @param {Params} [pinned] what else the next page must keep
 */
export function pager(route, summary, after, pinned = {}) {
  const here = href(route.path, route.params);
  const next = after !== undefined && route.with({ after, ...pinned });
  if (next) pageBefore.set(next, here);
  const previous = pageBefore.get(here);
  return h("nav", { class: "pager", "aria-label": "Pages" },
    h("span", {}, summary),
    route.params.after && h("a", { id: "first", class: "button", href: route.with({}) }, "First"),
    previous && h("a", { id: "previous", class: "button", href: previous }, "Previous"),
    next && h("a", { id: "next", class: "button", href: next }, "Next"));
}

/**
 * A button that gives way to what it makes, for content too long to draw unasked.
 * @param {string} label
 * @param {() => HTMLElement} make
 */
export function reveal(label, make) {
  const button = h("button", { type: "button", class: "reveal" }, label);
  button.addEventListener("click", () => {
    const content = make();
    button.replaceWith(content);
    content.tabIndex = -1;
    content.focus({ preventScroll: true });
  });
  return button;
}
