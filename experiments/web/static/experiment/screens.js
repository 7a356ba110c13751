// The screens that several tasks share. Like those in `tasks`, each takes a view and a `Step`, and returns a response.

import { createActions, createParagraphs, showBoard, showCard, showTrial } from "./display.js";
import { EMPTY_SYMBOL, replaceSquare, STONE_SYMBOLS } from "./shared/board.js";
import { COLOUR_NAMES } from "./shared/page.js";

const RESULTS_BY_REWARD = { [-1]: "You lost.", 0: "A draw.", 1: "You won!" };

/** Display a paragraph for each of `texts` that is not empty, and wait for the button Continue. */
export function runMessage(step, ...texts) {
  showCard(...createParagraphs(...texts), createActions(step.createSubmitButton("Continue")));
  return step.waitForAnswer();
}

/**
 * Display the instructions of a block, with its time limits and its bonus rule.
 * @param {object} view
 * @param {import("./step.js").Step} step
 * @param {object} [wording]
 * @param {string} [wording.note] A last paragraph.
 * @param {string} [wording.bonusReason] What earns the bonus, to complete "for each".
 */
export function runIntro(view, step, { note, bonusReason = "correct answer" } = {}) {
  const limits = new Intl.ListFormat("en", { type: "disjunction" }).format((view.limits ?? []).map(String));
  const bonusLimit = view.max_bonus ? `, up to ${view.max_bonus} in the whole study` : "";
  return runMessage(
    step,
    view.practice && "This part is for practice.",
    view.text,
    limits && `You have ${limits} seconds for each answer.`,
    view.bonus && `You earn a bonus of ${view.bonus} for each ${bonusReason}${bonusLimit}.`,
    note,
  );
}

/** Say whether the answer to a trial was correct. */
export function runFeedback(view, step) {
  return runMessage(step, view.correct ? "Correct!" : "Incorrect.");
}

/** Ask `question` about the board, and take an empty square as the answer. If the view has options, only they count. */
export async function runMove(view, step, question) {
  const { board, colour, options = [] } = view;
  const isEnabled = (square) => (options.length ? options.includes(square) : board.marks[square] === EMPTY_SYMBOL);
  const onSelect = (square, event) => step.submit(square, event);
  const status = `You are ${COLOUR_NAMES[colour]}. ${question}`;
  showTrial({ status, colour, board: { ...board, options, isEnabled, onSelect } });
  const response = await step.waitForAnswer(view.limit);

  // Display the move before the server confirms it.
  const square = response.answer;
  const marks = square === null ? board.marks : replaceSquare(board.marks, square, STONE_SYMBOLS[colour]);
  showBoard({ marks, last: square });
  return response;
}

/** Display the result of a game, and the colour and the time limit of the next one. */
export function runGameOver(view, step) {
  const timeoutResult = view.reward > 0 ? "Your opponent ran out of time, so you won!" : "Time ran out, so you lost.";
  showTrial({
    status: view.board.over ? RESULTS_BY_REWARD[view.reward] : timeoutResult,
    colour: view.colour,
    board: view.board,
    controls: [...createParagraphs(view.next && formatNextGame(view.next)), step.createSubmitButton("Continue")],
  });
  return step.waitForAnswer();
}

/** Describe the participant's `colour` and time `limit` in the next game. */
export function formatNextGame({ colour, limit }) {
  const text = `In the next game you are ${COLOUR_NAMES[colour]}, and move ${colour ? "second" : "first"}.`;
  return limit ? `${text} You have ${limit} seconds for each move, or you lose the game.` : text;
}
