// The board widget: 36 buttons with a roving tabindex, so Tab reaches one square and the arrow keys reach the rest.
// A board string (`marks` in the API) has one character per square: "X" for black, "O" for white or "." for empty.

import { createHtml } from "./page.js";

const SQUARE_COUNT = 36;
export const COLUMN_COUNT = 9;
export const STONE_SYMBOLS = "XO";
export const EMPTY_SYMBOL = ".";
export const EMPTY_BOARD = EMPTY_SYMBOL.repeat(SQUARE_COUNT);

const INITIAL_FOCUS_SQUARE = 13; // near the centre
const MAX_HEAT = 0.92;
const HEAT_EXPONENT = 0.7; // below 1, so that small probabilities remain visible
const ARROW_KEY_OFFSETS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const SYMBOL_NAMES = { X: "black", O: "white", ".": "empty" };
const SOLVER_LABELS = new Map([
  [1, { name: "wins", sign: "+" }],
  [0, { name: "draws", sign: "=" }],
  [-1, { name: "loses", sign: "−" }],
  [null, { name: "unknown", sign: "?" }],
]);

// A focus ring draws attention to a square, which could bias a move. It is therefore displayed only from the use of a
// navigation key until the next use of a pointer. `:focus-visible` alone also matches after a page load.
const KEYBOARD_ATTRIBUTE = "data-keyboard-navigation";
addEventListener("keydown", (event) => {
  const isNavigationKey = event.key === "Tab" || event.key in ARROW_KEY_OFFSETS;
  if (isNavigationKey) document.documentElement.setAttribute(KEYBOARD_ATTRIBUTE, "");
});
addEventListener("pointerdown", () => document.documentElement.removeAttribute(KEYBOARD_ATTRIBUTE));

/**
 * Replace one square of a board string.
 * @param {string} boardString
 * @param {number} square
 * @param {string} symbol
 * @returns {string}
 */
export function replaceSquare(boardString, square, symbol) {
  return boardString.slice(0, square) + symbol + boardString.slice(square + 1);
}

/**
 * Build the board string that results from a game's moves.
 * @param {number[]} moves Squares, starting with black's first move.
 * @returns {string}
 */
export function buildBoardString(moves) {
  return moves.reduce(
    (boardString, square, ply) => replaceSquare(boardString, square, STONE_SYMBOLS[ply % 2]),
    EMPTY_BOARD,
  );
}

/**
 * Determine which player moves next.
 * @param {string} boardString
 * @returns {number} 0 for black or 1 for white.
 */
export function getColourToMove(boardString) {
  const countStones = (symbol) => boardString.split(symbol).length - 1;
  return countStones("X") > countStones("O") ? 1 : 0;
}

/** Create the child elements and the accessible label of one square, from the options of `BoardView.render`. */
function createSquareContent(
  square,
  {
    marks: boardString,
    last: lastMove,
    line = [],
    options = [],
    probabilities,
    solverValues,
    variation = [],
    showIndices,
  },
) {
  const symbol = boardString[square];
  const stone = createHtml("span", { class: "stone" });
  const children = [stone];
  const row = Math.floor(square / COLUMN_COUNT);
  const column = square % COLUMN_COUNT;
  const labelParts = [`Row ${row + 1}, column ${column + 1}`, SYMBOL_NAMES[symbol]];

  const highlights = { last: square === lastMove, winning: line.includes(square), option: options.includes(square) };
  for (const [className, isActive] of Object.entries(highlights)) {
    if (!isActive) continue;
    stone.classList.add(className);
    labelParts.push(className);
  }
  if (symbol !== EMPTY_SYMBOL) {
    stone.classList.add(symbol);
    return { children, labelParts };
  }

  const percentage = probabilities ? Math.round(100 * probabilities[square]) : 0;
  if (percentage) {
    stone.textContent = `${percentage}%`;
    labelParts.push(stone.textContent);
  }
  if (variation.includes(square)) {
    const ply = variation.indexOf(square);
    stone.classList.add("planned", STONE_SYMBOLS[(getColourToMove(boardString) + ply) % 2]);
    stone.textContent = ply + 1;
    labelParts.push(`planned move ${ply + 1}`);
  }
  if (showIndices) children.push(createHtml("span", { class: "square-index" }, square));
  if (solverValues) {
    const { name, sign } = SOLVER_LABELS.get(solverValues[square]);
    children.push(createHtml("span", { class: `solver-result ${name}` }, sign));
    labelParts.push(name);
  }
  return { children, labelParts };
}

/** An interactive board. */
export class BoardView {
  #buttons;

  /**
   * @param {HTMLElement} container The element that receives the buttons.
   * @param {(square: number, event: MouseEvent) => void} onSelect Called when an enabled square is activated.
   */
  constructor(container, onSelect) {
    this.#buttons = Array.from({ length: SQUARE_COUNT }, (_, square) =>
      createHtml("button", {
        type: "button",
        class: "square",
        "data-square": square,
        onclick: (event) => {
          if (this.#buttons[square].ariaDisabled === "false") onSelect(square, event);
        },
        onfocus: () => this.#setTabStop(square),
        onkeydown: (event) => this.#handleArrowKey(square, event),
      }),
    );
    this.#setTabStop(INITIAL_FOCUS_SQUARE);
    container.append(...this.#buttons);
    this.render({ marks: EMPTY_BOARD });
  }

  /**
   * Display a position. A board from the API can be spread into `view`.
   * @param {object} view
   * @param {string} view.marks The board string.
   * @param {?number} [view.last] The square of the most recent move.
   * @param {number[]} [view.line] The squares of a four in a row.
   * @param {number[]} [view.options] The squares offered in a choice trial.
   * @param {(square: number) => boolean} [view.isEnabled] Whether a square can be selected. By default none can.
   * @param {?number[]} [view.probabilities] Move probabilities per square, for the heat map.
   * @param {?(?number)[]} [view.solverValues] 1, 0, -1 or null (unsolved) per square.
   * @param {number[]} [view.variation] The squares of the principal variation.
   * @param {boolean} [view.showIndices] Whether to label empty squares with their indices.
   */
  render(view) {
    const { probabilities, isEnabled = () => false } = view;
    const maxProbability = probabilities ? Math.max(...probabilities) : 0;
    for (const [square, button] of this.#buttons.entries()) {
      const { children, labelParts } = createSquareContent(square, view);
      const heat = probabilities ? MAX_HEAT * (probabilities[square] / maxProbability) ** HEAT_EXPONENT : 0;
      button.style.setProperty("--heat", heat);
      button.setAttribute("aria-label", labelParts.join(", "));
      button.setAttribute("aria-disabled", !isEnabled(square));
      button.replaceChildren(...children);
    }
  }

  /** Focus the most recently focused square during keyboard navigation. Otherwise, leave no square focused. */
  focus() {
    const button = this.#buttons.find(({ tabIndex }) => tabIndex === 0);
    if (document.documentElement.hasAttribute(KEYBOARD_ATTRIBUTE)) button.focus({ preventScroll: true });
    else button.blur();
  }

  #setTabStop(focusedSquare) {
    for (const [square, button] of this.#buttons.entries()) {
      button.tabIndex = square === focusedSquare ? 0 : -1;
    }
  }

  #handleArrowKey(square, event) {
    const offsets = ARROW_KEY_OFFSETS[event.key];
    if (!offsets) return;
    event.preventDefault();
    const [rowOffset, columnOffset] = offsets;
    const column = (square % COLUMN_COUNT) + columnOffset;
    if (column < 0 || column >= COLUMN_COUNT) return;
    this.#buttons[square + COLUMN_COUNT * rowOffset + columnOffset]?.focus();
  }
}
