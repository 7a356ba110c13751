// Games against the computer. The server replies at once, and the page delays the computer's move.

import { showTrial } from "../display.js";
import { formatNextGame, runGameOver, runIntro, runMove } from "../screens.js";
import { EMPTY_SYMBOL, replaceSquare } from "../shared/board.js";
import { sleep } from "../shared/page.js";

async function delayOpponentMove({ board, colour, thinking: delaySeconds }, step) {
  if (!delaySeconds || step.secondsSincePreviousAnswer === null) return;
  const marks = replaceSquare(board.marks, board.last, EMPTY_SYMBOL);
  showTrial({ status: "Your opponent is thinking…", colour: 1 - colour, board: { marks } });
  await sleep(delaySeconds - step.secondsSincePreviousAnswer);
}

export const trialNoun = "Game";
export const screens = {
  intro: (view, step) => runIntro(view, step, { note: formatNextGame(view.next), bonusReason: "win" }),
  async move(view, step) {
    await delayOpponentMove(view, step);
    return runMove(view, step, "Your move.");
  },
  async over(view, step) {
    await delayOpponentMove(view, step);
    return runGameOver(view, step);
  },
};
