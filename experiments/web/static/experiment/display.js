// The two layouts of the participant's page: a trial with a board, and a card with text or a form.

import { BoardView } from "./shared/board.js";
import { createHtml, getElement, showStatus } from "./shared/page.js";

let selectSquare = null;
const boardView = new BoardView(getElement("board"), (square, event) => selectSquare?.(square, event));

/**
 * Display the board, with a status line above it and any controls below it.
 * @param {object} trial
 * @param {string} trial.status
 * @param {?number} [trial.colour] The stone to display before the status.
 * @param {object} trial.board As for `showBoard`.
 * @param {Node[]} [trial.controls] A primary button among them takes the keyboard focus, unless the board is enabled.
 */
export function showTrial({ status, colour = null, board, controls = [] }) {
  getElement("card").hidden = true;
  getElement("trial").hidden = false;
  showStatus(getElement("status"), status, colour);
  getElement("controls").replaceChildren(...controls);
  showBoard(board);
  if (board.isEnabled) boardView.focus();
  else focusPrimaryButton(getElement("controls"));
}

/**
 * Replace only the board of the current trial.
 * @param {object} board The options of `BoardView.render`, and `onSelect(square, event)` if a square is enabled.
 */
export function showBoard(board) {
  selectSquare = board.onSelect;
  boardView.render(board);
}

/**
 * Display a card in place of the board.
 * @param {...Node} children
 */
export function showCard(...children) {
  getElement("trial").hidden = true;
  getElement("card").hidden = false;
  getElement("card").replaceChildren(...children);
  scrollTo(0, 0);
  focusPrimaryButton(getElement("card"));
}

/** Disable the controls of the current screen, whose answer has been given. */
export function disableControls() {
  for (const control of getElement("session").querySelectorAll("button:not(.square), input, textarea")) {
    control.disabled = true;
  }
}

/** Replace the session by `message`, which explains why it cannot continue in this tab. */
export function showRefusal(message) {
  getElement("session").hidden = true;
  getElement("progress").hidden = true;
  getElement("refusal").hidden = false;
  const reloadButton = createButton("Reload", () => location.reload());
  getElement("refusal").replaceChildren(...createParagraphs(message), createActions(reloadButton));
}

/** Create a paragraph for each of `texts` that is not empty. */
export function createParagraphs(...texts) {
  return texts.filter(Boolean).map((text) => createHtml("p", {}, text));
}

/** Create a button with the text `label`, which calls `onClick(event)`. */
export function createButton(label, onClick, { isPrimary = false } = {}) {
  return createHtml("button", { type: "button", class: isPrimary ? "primary" : "", onclick: onClick }, label);
}

/** Create the row of `buttons` at the end of a card. */
export function createActions(...buttons) {
  return createHtml("div", { class: "actions" }, ...buttons);
}

/** Create a read-only picture of `board`, for a card. */
export function createDiagram(board) {
  const container = createHtml("div", { class: "board", role: "group", "aria-label": "Example board" });
  new BoardView(container, () => {}).render(board);
  return container;
}

function focusPrimaryButton(container) {
  container.querySelector(".primary[type=button]")?.focus({ preventScroll: true });
}
