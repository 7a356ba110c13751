// The participant's page. It runs the screen for the server's view, sends the response, and repeats.

import { Connection } from "./connection.js";
import { createActions, createParagraphs, showCard, showRefusal } from "./display.js";
import { createHtml, getElement, showStatus, sleep } from "./shared/page.js";
import { DEBOUNCE_SECONDS, Step } from "./step.js";
import { TASKS } from "./tasks/index.js";

const POLL_INTERVAL_SECONDS = 0.5;
const SAVING_MESSAGE_DELAY_MS = 300; // a faster reply would only make the message flicker
// The experiment specifies the delay after these: the opponent's response time, and the retention interval.
const UNDEBOUNCED_PHASES = ["move", "memorise"];

function showHeader({
  title,
  task,
  part: blockNumber,
  parts: blockCount,
  number: trialNumber,
  of: trialCount,
  practice,
}) {
  const labels = [];
  if (blockCount > 1) labels.push(`Part ${blockNumber} of ${blockCount}`);
  if (practice) labels.push("Practice");
  if (trialNumber) {
    const trialLabel = `${TASKS[task].trialNoun} ${trialNumber}`;
    labels.push(trialCount ? `${trialLabel} of ${trialCount}` : trialLabel);
  }
  document.title = title;
  getElement("title").textContent = title;
  getElement("progress").textContent = labels.join(" · ");
}

function showEnding({ text, bonus, url, status }) {
  const paragraphs = createParagraphs(text, bonus && `You have earned a bonus of ${bonus}.`);
  const label = status === "finished" ? "Complete the study" : "Leave the study";
  const actions = url ? [createActions(createHtml("a", { class: "primary", href: url }, label))] : [];
  showCard(...paragraphs, ...actions);
}

async function sendResponse(connection, view, response) {
  const minimumDelay = sleep(UNDEBOUNCED_PHASES.includes(view.phase) ? 0 : DEBOUNCE_SECONDS);
  const showSaving = () => showStatus(getElement("status"), "Saving your answer…");
  const savingTimer = setTimeout(showSaving, SAVING_MESSAGE_DELAY_MS);
  const nextView = await connection.sendAnswer({ step: view.step, ...response });
  clearTimeout(savingTimer);
  await minimumDelay;
  return nextView;
}

async function runSession(connection) {
  let view = await connection.join();
  let answerTime = null;
  while (view.phase !== "done") {
    showHeader(view);
    const runScreen = TASKS[view.task].screens[view.phase];
    const response = await runScreen(view, new Step(view, connection, answerTime));
    answerTime = performance.now();
    if (response) {
      view = await sendResponse(connection, view, response);
    } else {
      await sleep(POLL_INTERVAL_SECONDS);
      view = await connection.poll();
    }
  }
  showHeader(view);
  showEnding(view);
}

// An auto-repeating key would answer several screens in a row.
addEventListener("keydown", (event) => {
  if (event.repeat && ["Enter", " "].includes(event.key) && event.target.matches("button")) event.preventDefault();
});

try {
  const connection = await Connection.create();
  await Promise.race([runSession(connection), connection.watchOtherTabs()]);
} catch (error) {
  showRefusal(error.message);
}
