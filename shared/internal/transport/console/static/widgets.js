// The pieces that views are made of.

/** @import {Child} from "./dom.js" */
/** @import {Params, Route} from "./route.js" */
import { h } from "./dom.js";
import { keyFromField, keyToField } from "./format.js";
import { go, href } from "./route.js";

/** @param {Child} label @param {string} path @param {Params} [params] */
export function link(label, path, params) {
  return h("a", { href: href(path, params) }, label);
}

/** @typedef {"good" | "warn" | "bad" | "accent" | ""} Tone */

/** @param {Child} label @param {Tone} [tone] */
export function badge(label, tone = "") {
  return h("span", { class: `badge ${tone}` }, label);
}

/** @param {Child} title @param {Child} [beside] @param {Child} [parent] a link to the list that it is in */
export function heading(title, beside, parent) {
  return h("div", { class: "heading" }, parent && h("span", { class: "parent" }, parent), h("h1", { tabindex: -1 }, title), beside);
}

/** @param {[label: string, value: Child][]} figures */
export function stats(figures) {
  return h(
    "dl",
    { class: "stats" },
    figures.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/** @param {string} title @param {Child} help @param {Child} [advice] on what would change matters */
export function empty(title, help, advice) {
  return h("section", { class: "card state" }, h("h2", {}, title), h("p", {}, help), advice);
}

/** @param {Child} text @param {"warn" | "bad" | ""} [tone] */
export function notice(text, tone = "") {
  return h("p", { class: `notice ${tone}` }, text);
}

/** Names the tab. @param {...(string | undefined)} parts from the most particular */
export function setTitle(...parts) {
  document.title = [...parts, "Sealfeed"].filter(Boolean).join(" · ");
}

/**
 * A column's style is classes of data.css. One that is "minor" is left out on a phone.
 * @template T
 * @typedef {[title: string, style: string, cell: (item: T) => Child]} Column
 */

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T} item
 */
export function row(columns, item) {
  return h(
    "tr",
    {},
    columns.map(([, style, cell]) => h("td", { class: style }, cell(item))),
  );
}

/**
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} items
 * @param {(column: Column<T>) => HTMLElement} [header]
 */
export function table(label, columns, items, header = ([title, style]) => h("th", { scope: "col", class: style }, title)) {
  return h(
    "div",
    { class: "card scroll" },
    h(
      "table",
      { "aria-label": label },
      h("thead", {}, h("tr", {}, columns.map(header))),
      h(
        "tbody",
        {},
        items.map((item) => row(columns, item)),
      ),
    ),
  );
}

/**
 * Links of which one is the present choice.
 * @param {"tabs" | "choices"} style
 * @param {string} label
 * @param {{label: string, href: string, current: boolean, title?: string}[]} links
 */
export function switcher(style, label, links) {
  return h(
    "nav",
    { class: style, "aria-label": label },
    links.map((each) =>
      h(
        "a",
        { id: `${style}-${each.label.replaceAll(" ", "-")}`, href: each.href, title: each.title, "aria-current": each.current && "true" },
        each.label,
      ),
    ),
  );
}

/** @typedef {{name: string, label: string, hint: string, title?: string, isKey?: boolean}} Field */

/**
 * A form whose fields are parameters of the URL. A key is taken exactly, and any other value without its outer spaces.
 * @param {Route} route
 * @param {string} action
 * @param {Field[]} fields
 */
export function paramForm(route, action, fields) {
  const inputs = fields.map(({ name, hint, title, isKey }) => {
    const value = route.params[name] ?? "";
    return h("input", {
      id: `field-${name}`,
      value: isKey ? keyToField(value) : value,
      placeholder: hint,
      title,
      autocomplete: "off",
      spellcheck: "false",
      onpaste: isKey && pasteKey,
    });
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const values = fields.map(({ name, isKey }, i) => [name, isKey ? keyFromField(inputs[i].value) : inputs[i].value.trim()]);
    go(route.with(Object.fromEntries(values)));
  };
  return h(
    "form",
    { onsubmit },
    fields.map(({ label }, i) => h("label", {}, label, inputs[i])),
    h("button", { id: "submit" }, action),
  );
}

/** A field would turn a pasted line break into a space, which makes another key. @param {Event} event */
function pasteKey(event) {
  const text = /** @type {ClipboardEvent} */ (event).clipboardData?.getData("text") ?? "";
  if (!/[\r\n]/.test(text)) return;
  event.preventDefault();
  /** @type {HTMLInputElement} */ (event.target).value = keyToField(text);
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
