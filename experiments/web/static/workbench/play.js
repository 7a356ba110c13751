// The Play tab.

import { buildInspectUrl, getGameFields } from "./inspect_url.js";
import { initialiseAgentMenu } from "./menus.js";
import { clearNotice, showNotice } from "./notice.js";
import {
  addDeletionListener,
  readCurrentGame,
  readFinishedGames,
  readLevel,
  saveGame,
  saveLevel,
  toRecordedGame,
} from "./saved_games.js";
import { BoardView, buildBoardString, EMPTY_SYMBOL } from "./shared/board.js";
import { COLOUR_NAMES, fetchJson, getElement, showStatus, sleep } from "./shared/page.js";

const STAIRCASE = {
  name: "staircase",
  group: "Matched to you",
  label: "staircase",
  description: "A level up after a win, and down after a loss",
};
const MIN_REPLY_SECONDS = 0.35; // an immediate reply is easy to miss
const NOTICE = "play-notice";

function formatResult({ board, colour, agent }) {
  if (board.winner === null) return "A draw.";
  return board.winner === colour ? "You win!" : `${agent} wins.`;
}

function formatScore(games) {
  if (!games.length) return "";
  const winCount = games.filter((game) => game.winner === game.colour).length;
  const drawCount = games.filter((game) => game.winner === null).length;
  return `Won ${winCount}, drawn ${drawCount}, lost ${games.length - winCount - drawCount}.`;
}

class PlayTab {
  #maxGameCount;
  #boardView;
  #game = null; // saved in local storage. `chosen` is the menu item, and `board` is set by the first response

  constructor(config) {
    this.#maxGameCount = config.max_user_games;
    this.#boardView = new BoardView(getElement("play-board"), (square) =>
      this.#submitMoves([...this.#game.moves, square]),
    );
    const agents = [STAIRCASE, ...config.agents];
    const selectAgent = initialiseAgentMenu(getElement("opponent"), getElement("opponent-description"), agents);
    const savedGame = readCurrentGame();
    if (agents.some(({ name }) => name === savedGame?.chosen)) {
      selectAgent(savedGame.chosen);
      this.#game = savedGame;
      this.#renderGame();
    }
    this.#addListeners();
  }

  activate() {
    if (!this.#game) this.#startGame();
    this.#renderScore();
  }

  #addListeners() {
    getElement("new-game").addEventListener("click", () => {
      this.#startGame();
      this.#boardView.focus();
    });
    for (const id of ["opponent", "colour"]) {
      getElement(id).addEventListener("change", () => {
        // Before the user's first move a restart discards nothing, so the change applies immediately.
        const hasUserMoved = this.#game.moves.length > this.#game.colour;
        if (!hasUserMoved) this.#startGame();
      });
    }
    addDeletionListener(() => {
      this.#game = null;
    });
  }

  #startGame() {
    const menuItem = getElement("opponent").value;
    const level = readLevel();
    const agent = menuItem === STAIRCASE.name ? `level_${level}` : menuItem;
    const colour = Number(getElement("colour").value || readFinishedGames().length % 2);
    const seed = Math.floor(Math.random() * 2 ** 48);
    this.#game = { chosen: menuItem, agent, level, colour, seed, moves: [] };
    this.#renderInspectLink();
    this.#submitMoves([]);
  }

  /** Send `moves`, and display the reply. It is discarded if another game has started in the meantime. */
  async #submitMoves(moves) {
    const submittedGame = this.#game;
    const { agent, level, colour, seed } = submittedGame;
    const isAgentToMove = moves.length % 2 !== colour;
    const status = getElement("play-status");
    this.#boardView.render({ marks: buildBoardString(moves), last: moves.at(-1) });
    if (isAgentToMove) showStatus(status, `${agent} is thinking…`, 1 - colour);
    else showStatus(status, "Starting…");
    clearNotice(NOTICE);
    try {
      const minimumDelay = sleep(isAgentToMove ? MIN_REPLY_SECONDS : 0);
      const response = await fetchJson("play", { agent, level, colour, seed, moves });
      await minimumDelay;
      if (submittedGame === this.#game) this.#acceptResponse(response);
    } catch (error) {
      if (submittedGame !== this.#game) return;
      showStatus(status, `No reply from ${agent}`);
      showNotice(NOTICE, error.message, { "Try again": () => this.#submitMoves(moves) });
    }
  }

  #acceptResponse({ moves, board, level }) {
    const game = { ...this.#game, moves, board };
    saveGame(game, this.#maxGameCount);
    if (board.over && game.chosen === STAIRCASE.name) saveLevel(level);
    this.#game = game;
    this.#renderGame();
    this.#renderScore();
  }

  #renderGame() {
    const { board, colour, agent } = this.#game;
    this.#boardView.render({ ...board, isEnabled: (square) => !board.over && board.marks[square] === EMPTY_SYMBOL });
    const status = getElement("play-status");
    if (board.over) showStatus(status, formatResult(this.#game), board.winner);
    else showStatus(status, `Your move, as ${COLOUR_NAMES[colour]}, against ${agent}`, colour);
    this.#renderInspectLink();
  }

  #renderInspectLink() {
    const { board, moves } = this.#game;
    const lastPlayablePly = board?.over ? moves.length - 1 : moves.length;
    getElement("inspect-game").href = buildInspectUrl(getGameFields(toRecordedGame(this.#game), lastPlayablePly));
  }

  #renderScore() {
    getElement("score").textContent = formatScore(readFinishedGames());
  }
}

/**
 * Set up the Play tab.
 * @param {object} config The response of `api/config`.
 * @returns {() => void} The function to call when the tab is displayed.
 */
export function initialisePlayTab(config) {
  const tab = new PlayTab(config);
  return () => tab.activate();
}
