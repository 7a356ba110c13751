// A consent form. Neither button has the focus, so a stray key press cannot answer it.

import { createActions, createButton, createParagraphs, showCard } from "../display.js";

const DECLINE = 0;
const AGREE = 1;

function runConsent(view, step) {
  const agreeButton = createButton("I agree to take part", (event) => step.submit(AGREE, event));
  const declineButton = createButton("I do not agree", (event) => step.submit(DECLINE, event));
  showCard(...createParagraphs(view.text), createActions(agreeButton, declineButton));
  return step.waitForAnswer();
}

export const screens = { intro: runConsent };
