// Watching a segment of a game, and judging whether people or computers played it.

import { createButton, showTrial } from "../display.js";
import { runFeedback, runIntro } from "../screens.js";
import { buildBoardString } from "../shared/board.js";
import { createHtml, sleep } from "../shared/page.js";

const NEUTRAL_RATING = 50;
const SCALE_LABELS = ["Certainly computers", "No clue", "Certainly humans"];

async function playSegment({ start, moves, seconds_per_move: secondsPerMove }) {
  const playedMoves = [...start];
  for (const square of [null, ...moves]) {
    if (square !== null) playedMoves.push(square);
    showTrial({ status: "Watch the game…", board: { marks: buildBoardString(playedMoves), last: square } });
    await sleep(secondsPerMove);
  }
}

function runWatch(view, step) {
  async function play() {
    await playSegment(view);
    step.submit(null, new Event("ended"));
  }
  const controls = [createButton("Play", play, { isPrimary: true })];
  showTrial({ status: "This is where the video starts.", board: { marks: buildBoardString(view.start) }, controls });
  return step.waitForAnswer();
}

function runJudge(view, step) {
  const label = `From 0, ${SCALE_LABELS[0]}, to 100, ${SCALE_LABELS.at(-1)}`;
  const slider = createHtml("input", { type: "range", min: 0, max: 100, value: NEUTRAL_RATING, "aria-label": label });
  const submitButton = step.createSubmitButton("Submit", () => slider.valueAsNumber);
  submitButton.disabled = true;
  slider.addEventListener("input", () => {
    submitButton.disabled = slider.valueAsNumber === NEUTRAL_RATING;
  });
  const labels = createHtml("div", { class: "muted" }, ...SCALE_LABELS.map((text) => createHtml("span", {}, text)));
  const controls = [createHtml("div", { class: "slider" }, slider, labels), submitButton];
  showTrial({ status: "Who played these moves? Move the slider.", board: view.board, controls });
  return step.waitForAnswer(view.limit);
}

export const trialNoun = "Video";
export const screens = { intro: runIntro, watch: runWatch, judge: runJudge, feedback: runFeedback };
