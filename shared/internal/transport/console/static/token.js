// The token: where it is kept, and the form that asks for it. It lasts as long as the tab, and is never in a URL.

import { h } from "./dom.js";
import { forgetPages } from "./pager.js";
import { refresh } from "./route.js";

const KEY = "sealfeed.token";

let token = "";
try {
  token = sessionStorage.getItem(KEY) ?? "";
} catch {
  // Storage is blocked, so a token lasts until the page is reloaded.
}

/** How many tokens have been typed since one was last accepted. */
let tries = 0;

export function tokenAccepted() {
  tries = 0;
}

export function currentToken() {
  return token;
}

/** @param {string} value empty to forget it */
export function useToken(value) {
  token = value;
  tries = value ? tries + 1 : 0;
  if (!value) forgetPages();
  try {
    if (value) sessionStorage.setItem(KEY, value);
    else sessionStorage.removeItem(KEY);
  } catch {
    // As above.
  }
  refresh();
}

/** @param {string} refusal what the server said of the last request */
export function tokenPrompt(refusal) {
  // With no name, the field could not reach a URL even if the form were submitted.
  const input = h("input", {
    id: "token",
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A token is printable ASCII without spaces.",
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    useToken(input.value.trim());
  };
  return h(
    "form",
    { class: "card prompt", onsubmit },
    h("h1", {}, "This server needs a token"),
    h("p", {}, "Give the root token, or one with the read scope (and consume, to see subscriptions). It is kept in this tab only."),
    token && h("p", { class: "notice bad", role: "alert" }, `That token was refused${tries > 1 ? ` too (try ${tries})` : ""}: ${refusal}`),
    h("label", {}, "Token", input),
    h("button", { class: "primary" }, "Open the console"),
  );
}
