// The board of the Inspect tab, with its status line, overlays and legend.

import { BoardView, getColourToMove } from "./shared/board.js";
import { COLOUR_NAMES, getElement, showStatus } from "./shared/page.js";
import { getAdjacentMoves } from "./stepper.js";

function formatCount(count) {
  return count.toLocaleString("en");
}

function normaliseWeights(weights) {
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

/** Return the name of the player of `colour` in `game` as a suffix, which is empty if it is unknown. */
function formatName(game, colour) {
  const name = colour ? game?.white : game?.black;
  if (!name) return "";
  return /^\d+$/.test(name) ? `: participant ${name}` : `: ${name}`;
}

function isImpossible(response) {
  return response.board_error?.startsWith("impossible");
}

function renderStatus(response, game) {
  const { board } = response;
  const status = getElement("inspect-status");
  if (response.board_error === undefined) {
    showStatus(status, "Not analysed");
  } else if (isImpossible(response)) {
    showStatus(status, "Impossible board");
  } else if (!board.over) {
    const colour = getColourToMove(board.marks);
    showStatus(status, `${COLOUR_NAMES[colour]} to move${formatName(game, colour)}`, colour);
  } else if (board.winner === null) {
    showStatus(status, "A draw");
  } else {
    showStatus(status, `${COLOUR_NAMES[board.winner]} won${formatName(game, board.winner)}`, board.winner);
  }
}

/** The board, which displays the latest response of the server. */
export class InspectBoard {
  #boardView;
  #finalSampleCount;

  /**
   * @param {number} finalSampleCount The number of samples in a complete heat map.
   * @param {(square: number) => void} onSelect
   */
  constructor(finalSampleCount, onSelect) {
    this.#finalSampleCount = finalSampleCount;
    this.#boardView = new BoardView(getElement("inspect-board"), onSelect);
  }

  /**
   * @param {import("./inspect_url.js").InspectState} state The state for which `response` was requested.
   * @param {object} response The response of `api/inspect`, or an object with only `board.marks`.
   * @param {?(?number)[]} solverValues The response of `api/solve`, if it has arrived.
   */
  render(state, response, solverValues) {
    const { overlays } = state;
    const distribution = overlays.includes("probabilities") ? response.distribution : null;
    const isSolverShown = overlays.includes("solver") && response.board_error === null;
    const adjacentMoves = getAdjacentMoves(state);
    this.#boardView.render({
      ...response.board,
      last: adjacentMoves?.previous,
      isEnabled: () => true,
      showIndices: true,
      probabilities: distribution && normaliseWeights(distribution.weights),
      solverValues: isSolverShown ? solverValues : null,
      variation: (overlays.includes("variation") && response.search?.variation) || [],
    });
    for (const [square, button] of getElement("inspect-board").querySelectorAll(".square").entries()) {
      button.classList.toggle("played", square === adjacentMoves?.next);
    }
    renderStatus(response, adjacentMoves && state.game);

    const sentences = [];
    if (isImpossible(response)) sentences.push(`This is an ${response.board_error}.`);
    if (distribution) sentences.push(this.#describeDistribution(distribution.sample_count));
    if (isSolverShown) {
      sentences.push(
        solverValues ? "With perfect play: + wins, = draws, − loses, ? not settled in the time." : "Solving…",
      );
    }
    getElement("legend").textContent = sentences.join(" ");
    getElement("show-variation").disabled = !response.search;
  }

  #describeDistribution(sampleCount) {
    if (sampleCount === null) return "Exact probabilities.";
    if (sampleCount === this.#finalSampleCount) return `From ${formatCount(sampleCount)} sampled moves.`;
    return `Sampling moves: ${formatCount(sampleCount)} of ${formatCount(this.#finalSampleCount)}…`;
  }
}
