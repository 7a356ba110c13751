// Reconstructing a board from memory.

import { createParagraphs, showBoard, showTrial } from "../display.js";
import { runIntro } from "../screens.js";
import { EMPTY_BOARD, replaceSquare } from "../shared/board.js";
import { sleep } from "../shared/page.js";

const NEXT_SYMBOLS = { ".": "X", X: "O", O: "." };
const BLANK_TRIAL = { status: "Keep the position in mind…", board: { marks: EMPTY_BOARD } };

function runReady(_view, step) {
  const controls = [step.createSubmitButton("Show the position")];
  showTrial({ status: "Get ready to memorise a position.", board: { marks: EMPTY_BOARD }, controls });
  return step.waitForAnswer();
}

async function runMemorise(view, step) {
  showTrial({ status: "Memorise this position.", board: view.board });
  const response = await step.waitForAnswer(view.limit);
  showTrial(BLANK_TRIAL); // at once, so that network latency does not extend the display
  return response;
}

async function runRecall(view, step) {
  showTrial(BLANK_TRIAL);
  await sleep(view.delay - (step.secondsSincePreviousAnswer ?? 0));
  const retentionTime = step.secondsSincePreviousAnswer;
  const board = { marks: EMPTY_BOARD, isEnabled: () => true, onSelect: cycleSquare };

  function cycleSquare(square) {
    board.marks = replaceSquare(board.marks, square, NEXT_SYMBOLS[board.marks[square]]);
    showBoard(board);
  }

  const getAnswer = () => ({ marks: board.marks, retention_time: retentionTime });
  const hint = createParagraphs("Select a square once for black, twice for white, and again to empty it.");
  showTrial({
    status: "Rebuild the position.",
    board,
    controls: [...hint, step.createSubmitButton("Done", getAnswer)],
  });
  const response = await step.waitForAnswer(view.limit, getAnswer);
  showBoard({ marks: board.marks });
  return response;
}

export const trialNoun = "Position";
export const screens = {
  intro: (view, step) => runIntro(view, step, { bonusReason: "position that you rebuild exactly" }),
  ready: runReady,
  memorise: runMemorise,
  recall: runRecall,
};
