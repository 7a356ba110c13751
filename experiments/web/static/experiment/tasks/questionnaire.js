// A form of the researcher's questions.

import { createParagraphs, showCard } from "../display.js";
import { createForm } from "../form.js";

function runQuestionnaire(view, step) {
  showCard(...createParagraphs(view.text), createForm(view.questions, step));
  return step.waitForAnswer();
}

export const screens = { intro: runQuestionnaire };
