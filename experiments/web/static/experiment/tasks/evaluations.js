// A rating of a position on a 7-point scale, by button or by digit key.

import { showTrial } from "../display.js";
import { runIntro } from "../screens.js";
import { COLOUR_NAMES, createHtml } from "../shared/page.js";

const RATING_LABELS = ["losing", "", "", "equal", "", "", "winning"];

function createRatingButtons(step) {
  const buttons = RATING_LABELS.map((label, index) => {
    const rating = index + 1;
    const attributes = { onclick: (event) => step.submit(rating, event) };
    return createHtml("button", attributes, rating, createHtml("small", {}, label));
  });
  const attributes = { class: "ratings", role: "group", "aria-label": "Chances, from 1 for losing to 7 for winning" };
  return createHtml("div", attributes, ...buttons);
}

function runRating({ board, colour, limit }, step) {
  function handleKeyDown(event) {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (/^[1-7]$/.test(event.key) && !event.repeat && !hasModifier) step.submit(Number(event.key), event);
  }
  addEventListener("keydown", handleKeyDown, { signal: step.signal });
  const status = `You are ${COLOUR_NAMES[colour]}, and it is your move. How are your chances?`;
  showTrial({ status, colour, board, controls: [createRatingButtons(step)] });
  return step.waitForAnswer(limit);
}

export const trialNoun = "Position";
export const screens = { intro: runIntro, rating: runRating };
