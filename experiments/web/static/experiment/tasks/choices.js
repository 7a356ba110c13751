// A choice between two marked moves.

import { runIntro, runMove } from "../screens.js";

export const trialNoun = "Position";
export const screens = {
  intro: runIntro,
  choice: (view, step) => runMove(view, step, "Which of the two moves would you play?"),
};
