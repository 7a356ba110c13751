// The Inspect tab's controls for choosing a game and stepping through its moves.

import { getGameFields } from "./inspect_url.js";
import { readFinishedGames, toRecordedGame } from "./saved_games.js";
import { buildBoardString } from "./shared/board.js";
import { COLOUR_NAMES, createHtml, getElement } from "./shared/page.js";

const UNLISTED_GAME = "unlisted"; // the menu item of a game that comes from a link

function isSameGame(first, second) {
  return first.black === second.black && first.white === second.white && `${first.moves}` === `${second.moves}`;
}

function formatGame({ black, white, moves }) {
  return `${black || "unnamed"} v ${white || "unnamed"}, ${moves.length} moves`;
}

/**
 * Find the moves of the game before and after the displayed board.
 * @param {import("./inspect_url.js").InspectState} state
 * @returns {?{previous?: number, next?: number}} Null without a game, or if the board has been edited.
 */
export function getAdjacentMoves({ game, ply, marks }) {
  if (!game || buildBoardString(game.moves.slice(0, ply)) !== marks) return null;
  return { previous: game.moves[ply - 1], next: game.moves[ply] };
}

function describeStep(state) {
  const { game, ply } = state;
  const adjacentMoves = getAdjacentMoves(state);
  if (!adjacentMoves) return "You have edited the board. Step to return to the game.";
  if (adjacentMoves.next === undefined) return `After all ${ply} recorded moves.`;
  return `Move ${ply + 1} of ${game.moves.length}: ${COLOUR_NAMES[ply % 2]} played ${adjacentMoves.next}, which is ringed.`;
}

/** The game menu with its filter, and the step buttons. */
export class GameStepper {
  #recordedGames;
  #games = [];
  #state;

  /**
   * @param {{black: string, white: string, moves: number[]}[]} recordedGames
   * @param {(fields: object) => void} onChange Called with the fields of the state that the user changed.
   */
  constructor(recordedGames, onChange) {
    this.#recordedGames = recordedGames;
    const showPly = (ply) => onChange(getGameFields(this.#state.game, ply));
    getElement("back").addEventListener("click", () => showPly(this.#state.ply - 1));
    getElement("forward").addEventListener("click", () => showPly(this.#state.ply + 1));
    getElement("ply").addEventListener("input", ({ target }) => showPly(target.valueAsNumber));
    getElement("game").addEventListener("change", ({ target }) => {
      const game = this.#games[target.value];
      onChange(game ? getGameFields(game, 0) : { game: null });
    });
    getElement("player").addEventListener("change", () => this.#fillGameMenu());
  }

  /**
   * Rebuild the menus, because the user may have played games or followed a link.
   * @param {import("./inspect_url.js").InspectState} state
   */
  reloadGames(state) {
    this.#state = state;
    this.#games = [...readFinishedGames().map(toRecordedGame).reverse(), ...this.#recordedGames];
    const names = new Set(this.#games.flatMap(({ black, white }) => [black, white]).filter(Boolean));
    const sortedNames = [...names].sort(new Intl.Collator("en", { numeric: true }).compare);
    const playerMenu = getElement("player");
    const selectedName = playerMenu.value;
    const options = sortedNames.map((name) => createHtml("option", { value: name }, name));
    playerMenu.replaceChildren(createHtml("option", { value: "" }, "All players"), ...options);
    if (names.has(selectedName)) playerMenu.value = selectedName;
    this.#fillGameMenu();
  }

  /**
   * Display the game and the move number of a state.
   * @param {import("./inspect_url.js").InspectState} state
   */
  render(state) {
    this.#state = state;
    const { game, ply } = state;
    getElement("games").hidden = !game && !this.#games.length;
    getElement("stepper").hidden = !game;
    if (!game) {
      getElement("game").value = "";
      return;
    }
    getElement("ply").max = game.moves.length;
    getElement("ply").value = ply;
    // A disabled button would lose the keyboard focus.
    getElement("back").ariaDisabled = ply === 0;
    getElement("forward").ariaDisabled = ply === game.moves.length;
    getElement("step-description").textContent = describeStep(state);
  }

  /** List the selected player's games. The displayed game is always listed, so that the menu names it. */
  #fillGameMenu() {
    const playerName = getElement("player").value;
    const displayedGame = this.#state.game;
    let selectedIndex = this.#games.indexOf(displayedGame);
    if (displayedGame && selectedIndex < 0) {
      selectedIndex = this.#games.findIndex((game) => isSameGame(game, displayedGame));
    }
    const options = [createHtml("option", { value: "" }, "Step through a game…")];
    for (const [index, game] of this.#games.entries()) {
      const isListed = !playerName || [game.black, game.white].includes(playerName) || index === selectedIndex;
      if (isListed) options.push(createHtml("option", { value: index }, `Game ${index + 1}: ${formatGame(game)}`));
    }
    const isUnlisted = displayedGame && selectedIndex < 0;
    if (isUnlisted) options.push(createHtml("option", { value: UNLISTED_GAME, hidden: "" }, formatGame(displayedGame)));
    getElement("game").replaceChildren(...options);
    if (displayedGame) getElement("game").value = isUnlisted ? UNLISTED_GAME : selectedIndex;
  }
}
