// A message that stays in the page until it is resolved, with buttons for the ways to continue.

import { createHtml, getElement } from "./shared/page.js";

/**
 * Display a notice.
 * @param {string} id The ID of the notice's element.
 * @param {string} message
 * @param {Object<string, () => void>} [actions] The handler of each button, by its label.
 */
export function showNotice(id, message, actions = {}) {
  const buttons = Object.entries(actions).map(([label, handler]) =>
    createHtml("button", { onclick: () => handler() }, label),
  );
  getElement(id).replaceChildren(createHtml("span", {}, message), ...buttons);
}

/**
 * Remove a notice.
 * @param {string} id The ID of the notice's element.
 */
export function clearNotice(id) {
  getElement(id).replaceChildren();
}
