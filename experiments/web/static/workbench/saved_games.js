// The user's games and staircase level, in local storage. The keys and fields are a stored format.

import { readStorage, writeStorage } from "./shared/page.js";

const INITIAL_LEVEL = 3;
const USER_NAME = "you";
const deletionListeners = [];

/**
 * Read the user's finished games.
 * @returns {{agent: string, colour: number, moves: number[], winner: ?number}[]} Oldest first.
 */
export function readFinishedGames() {
  return readStorage("games", []);
}

/**
 * Read the game that the Play tab last displayed.
 * @returns {?object} The argument of the last call of `saveGame`.
 */
export function readCurrentGame() {
  return readStorage("game", null);
}

/**
 * Save the current game and, if it is over, add it to the finished games.
 * @param {{agent: string, colour: number, moves: number[], board: object}} game
 * @param {number} maxGameCount The number of finished games to keep.
 */
export function saveGame(game, maxGameCount) {
  writeStorage("game", game);
  const { agent, colour, moves, board } = game;
  if (!board.over) return;
  const finishedGames = [...readFinishedGames(), { agent, colour, moves, winner: board.winner }];
  writeStorage("games", finishedGames.slice(-maxGameCount));
}

/**
 * Read the level of the staircase.
 * @returns {number}
 */
export function readLevel() {
  return readStorage("level", INITIAL_LEVEL);
}

/**
 * Save the level of the staircase.
 * @param {number} level
 */
export function saveLevel(level) {
  writeStorage("level", level);
}

/** Delete every game and reset the staircase, and notify the tabs that display them. */
export function deleteGames() {
  for (const key of ["game", "games", "level"]) writeStorage(key, null);
  for (const listener of deletionListeners) listener();
}

/**
 * Register a function for `deleteGames` to call.
 * @param {() => void} listener
 */
export function addDeletionListener(listener) {
  deletionListeners.push(listener);
}

/**
 * Convert one of the user's games to the form of a recorded game.
 * @param {{agent: string, colour: number, moves: number[]}} game
 * @returns {{black: string, white: string, moves: number[]}}
 */
export function toRecordedGame({ agent, colour, moves }) {
  return { black: colour ? agent : USER_NAME, white: colour ? USER_NAME : agent, moves };
}
