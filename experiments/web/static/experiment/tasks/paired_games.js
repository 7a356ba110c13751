// Games between two participants. While the partner must act, the screen returns null, and the page polls.

import { createParagraphs, showCard, showTrial } from "../display.js";
import { formatNextGame, runGameOver, runIntro, runMessage, runMove } from "../screens.js";

const WARNING_SECONDS = 30; // before the partner counts as having left
const MESSAGES_BY_ENDING = {
  no_partner: "No other participant was available, so this part is skipped.",
  partner_left: "Your opponent has left, so this part is over. An unfinished game does not count.",
  left: "You did not respond in time, so this part is over. An unfinished game does not count.",
};

function getRemainingSeconds({ timeout, waited = 0 }) {
  return Math.max(Math.ceil(timeout - waited), 0);
}

function runPairedIntro(view, step) {
  const note = `Please keep this page in view. If you keep your opponent waiting for ${view.timeout} seconds, this part ends.`;
  return runIntro(view, step, { note, bonusReason: "win" });
}

function showPairing(view) {
  const deadline = `If nobody arrives within ${getRemainingSeconds(view)} seconds, this part is skipped.`;
  showCard(...createParagraphs("Looking for another participant. Please keep this page in view.", deadline));
  return null;
}

function showWaiting(view) {
  const remainingSeconds = getRemainingSeconds(view);
  const warning = `If your opponent does not respond within ${remainingSeconds} seconds, this part ends.`;
  showTrial({
    status: view.playing ? "Waiting for your opponent's move…" : "Waiting for your opponent to continue…",
    colour: 1 - view.colour,
    board: view.board,
    controls: createParagraphs(remainingSeconds <= WARNING_SECONDS && warning),
  });
  return null;
}

export const trialNoun = "Game";
export const screens = {
  intro: runPairedIntro,
  pairing: showPairing,
  matched: (view, step) => runMessage(step, "You have an opponent.", formatNextGame(view)),
  waiting: showWaiting,
  move: (view, step) => runMove(view, step, "Your move."),
  over: runGameOver,
  cancelled: (view, step) => runMessage(step, MESSAGES_BY_ENDING[view.ending]),
};
