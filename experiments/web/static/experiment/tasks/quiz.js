// A comprehension check, which the server marks.

import { createParagraphs, showCard } from "../display.js";
import { createForm } from "../form.js";
import { createHtml } from "../shared/page.js";

function runQuiz(view, step) {
  const paragraphs = createParagraphs(view.text);
  if (view.attempt > 1) {
    const warning = `At least one answer was incorrect. This is attempt ${view.attempt} of ${view.attempts}.`;
    paragraphs.unshift(createHtml("p", { class: "warning", role: "alert" }, warning));
  }
  showCard(...paragraphs, createForm(view.questions, step));
  return step.waitForAnswer();
}

export const screens = { intro: runQuiz };
