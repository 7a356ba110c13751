// The tasks, by their names in the server's views. Each module is the counterpart of one in `experiment/tasks`.
//
// A module exports `screens`: for each phase, a function that takes the view and a `Step`, and displays the screen. It
// returns the result of `Step.waitForAnswer`, or null to poll the server. A task with trials also exports `trialNoun`.

import * as choices from "./choices.js";
import * as consent from "./consent.js";
import * as evaluations from "./evaluations.js";
import * as games from "./games.js";
import * as instructions from "./instructions.js";
import * as memory from "./memory.js";
import * as pairedGames from "./paired_games.js";
import * as puzzles from "./puzzles.js";
import * as questionnaire from "./questionnaire.js";
import * as quiz from "./quiz.js";
import * as singleMoves from "./single_moves.js";
import * as turing from "./turing.js";

export const TASKS = {
  consent,
  instructions,
  quiz,
  questionnaire,
  games,
  paired_games: pairedGames,
  choices,
  evaluations,
  single_moves: singleMoves,
  puzzles,
  memory,
  turing,
};
