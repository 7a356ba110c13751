// The URL of the Inspect tab, which encodes its whole state. Saved links depend on the names of the parameters.

import { buildBoardString, EMPTY_BOARD } from "./shared/board.js";

/**
 * @typedef {object} InspectState
 * @property {string} marks The board string.
 * @property {string} agent
 * @property {Object<string, number>} overrides The values of the sliders that have been moved.
 * @property {number} seed The seed of the displayed search.
 * @property {string[]} overlays Items of `OVERLAYS`.
 * @property {?{black: string, white: string, moves: number[]}} game The game that is being stepped through.
 * @property {number} ply The number of its moves that have been played.
 */

const OVERLAY_URL_NAMES = { probabilities: "chances", variation: "plan", solver: "solver" };
export const OVERLAYS = Object.keys(OVERLAY_URL_NAMES);
// Any other parameter overrides a parameter of the agent.
const RESERVED_URL_PARAMETERS = ["board", "agent", "seed", "show", "moves", "ply", "black", "white"];
const BOARD_PATTERN = /^[XO.]{36}$/;
const MOVES_PATTERN = /^(\d+(-\d+)*)?$/;

/**
 * Return the fields of the state at one move of a game.
 * @param {{black: string, white: string, moves: number[]}} game
 * @param {number} requestedPly The number of moves played, which is clamped to the game's length.
 * @returns {{game: object, ply: number, marks: string}}
 */
export function getGameFields(game, requestedPly) {
  const ply = Math.max(0, Math.min(requestedPly, game.moves.length));
  return { game, ply, marks: buildBoardString(game.moves.slice(0, ply)) };
}

/**
 * Build a link.
 * @param {Partial<InspectState>} state With `marks`. Without `agent`, the link keeps the tab's agent and overlays.
 * @returns {string}
 */
export function buildInspectUrl({ marks, agent, overrides, seed, overlays, game, ply }) {
  const parameters = { board: marks };
  if (game) Object.assign(parameters, { moves: game.moves.join("-"), ply, black: game.black, white: game.white });
  if (agent !== undefined) {
    const show = overlays.map((overlay) => OVERLAY_URL_NAMES[overlay]).join("-");
    Object.assign(parameters, { agent, seed, show }, overrides);
  }
  return new URL(`#inspect?${new URLSearchParams(parameters)}`, location).href;
}

/**
 * Parse a link.
 * @param {URLSearchParams} query
 * @returns {Partial<InspectState>} The fields that `query` specifies.
 * @throws {Error} If its board or its game is malformed.
 */
export function parseInspectQuery(query) {
  const fields = { ...parsePosition(query), ...parseAgent(query) };
  if (query.has("show")) {
    fields.overlays = OVERLAYS.filter((overlay) => query.get("show").includes(OVERLAY_URL_NAMES[overlay]));
  }
  return fields;
}

function parsePosition(query) {
  const fields = query.has("moves") ? getGameFields(parseGame(query), parseCount(query.get("ply"))) : {};
  if (!query.has("board")) return fields;
  const marks = query.get("board").toUpperCase();
  if (!BOARD_PATTERN.test(marks)) throw new Error("Its board must be 36 characters, each X, O or a full stop.");
  return { game: null, ...fields, marks };
}

function parseGame(query) {
  const text = query.get("moves");
  const moves = text ? text.split("-").map(Number) : [];
  const areSquares = MOVES_PATTERN.test(text) && moves.every((square) => square < EMPTY_BOARD.length);
  if (!areSquares || new Set(moves).size < moves.length) {
    throw new Error("Its moves must be different squares from 0 to 35, joined by hyphens.");
  }
  return { black: query.get("black") ?? "", white: query.get("white") ?? "", moves };
}

function parseAgent(query) {
  if (!query.has("agent")) return {};
  const overrideEntries = [...query].filter(([name]) => !RESERVED_URL_PARAMETERS.includes(name));
  const overrides = Object.fromEntries(overrideEntries.map(([name, value]) => [name, Number(value)]));
  const fields = { agent: query.get("agent"), overrides };
  if (query.has("seed")) fields.seed = parseCount(query.get("seed"));
  return fields;
}

/** Parse `text` as a non-negative integer, or return 0. */
function parseCount(text) {
  const count = Number(text);
  return Number.isSafeInteger(count) && count > 0 ? count : 0;
}
