// One move on a set board.

import { runIntro, runMove } from "../screens.js";

export const trialNoun = "Position";
export const screens = {
  intro: runIntro,
  single_move: (view, step) => runMove(view, step, "Where would you play?"),
};
