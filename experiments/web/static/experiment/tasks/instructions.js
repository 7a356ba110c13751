// Pages of instructions, between which the participant moves freely.

import { createActions, createButton, createDiagram, createParagraphs, showCard } from "../display.js";
import { createHtml } from "../shared/page.js";
import { isRepeatedClick } from "../step.js";

function createPage({ text, board }) {
  const diagrams = board ? [createDiagram(board)] : [];
  return createHtml("div", {}, ...createParagraphs(text), ...diagrams);
}

function runInstructions(view, step) {
  const pages = view.pages.map(createPage);
  let pageIndex = 0;
  let pageTime = 0;
  const pageLabel = createHtml("span", { class: "muted", role: "status" });
  const backButton = createButton("Back", () => showPage(pageIndex - 1));
  const nextButton = createButton("Next", advance, { isPrimary: true });

  function advance(event) {
    if (isRepeatedClick(event, (event.timeStamp - pageTime) / 1000)) return;
    if (pageIndex + 1 < pages.length) showPage(pageIndex + 1);
    else step.submit(null, event);
  }

  function showPage(index) {
    pageIndex = index;
    pageTime = performance.now();
    for (const page of pages) page.inert = page !== pages[index];
    backButton.disabled = index === 0;
    nextButton.textContent = index + 1 < pages.length ? "Next" : "Continue";
    pageLabel.textContent = `Page ${index + 1} of ${pages.length}`;
    scrollTo(0, 0);
  }

  showPage(0);
  showCard(createHtml("div", { class: "pages" }, ...pages), createActions(backButton, nextButton, pageLabel));
  return step.waitForAnswer();
}

export const screens = { intro: runInstructions };
