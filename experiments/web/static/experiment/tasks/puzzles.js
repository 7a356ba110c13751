// Win-in-N puzzles.

import { runFeedback, runIntro, runMove } from "../screens.js";

function formatQuestion(length) {
  return length === 1 ? "Which move wins?" : `You can win in ${length} moves. Which is the first?`;
}

export const trialNoun = "Puzzle";
export const screens = {
  intro: runIntro,
  puzzle: (view, step) => runMove(view, step, formatQuestion(view.length)),
  feedback: runFeedback,
};
