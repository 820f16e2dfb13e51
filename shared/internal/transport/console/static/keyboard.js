// Shortcuts. Everything that they do can also be done with Tab and Enter.

import { refresh } from "./route.js";

/** @param {string} selector @returns {HTMLElement | null} */
const first = (selector) => document.querySelector(selector);

/** @param {1 | -1} step */
function moveRow(step) {
  const rows = [...document.querySelectorAll("tbody > tr:not(.opened), .change, .attention li")].filter((row) =>
    row.querySelector("a, button"),
  );
  const focused = document.activeElement?.closest("tr.opened")?.previousElementSibling ?? document.activeElement;
  const at = rows.findIndex((row) => row.contains(focused));
  /** @type {HTMLElement | null | undefined} */
  const target = rows[at < 0 ? 0 : at + step]?.querySelector("a, button");
  target?.focus();
}

/** @type {Record<string, (() => void) | undefined>} */
const SHORTCUTS = {
  j: () => moveRow(1),
  k: () => moveRow(-1),
  "[": () => (first("#previous") ?? first("#first"))?.click(),
  "]": () => first("#next")?.click(),
  "/": () => first("main input")?.focus(),
  r: refresh,
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // Many layouts need AltGr for a bracket, and Windows reports that as Ctrl and Alt.
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const shortcut = SHORTCUTS[event.key];
  if (shortcut && !modified) {
    event.preventDefault();
    shortcut();
  }
}
