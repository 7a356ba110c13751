// Dwell times: how long a mouse's cursor is over each square. A touch screen has no cursor, and gives none.

import { EMPTY_BOARD } from "./shared/board.js";

let hoveredSquare = null;
let lastUpdateTime = 0;
let dwellTimes = [];

function updateDwellTimes(time) {
  if (time <= lastUpdateTime) return;
  if (hoveredSquare !== null) dwellTimes[hoveredSquare] += (time - lastUpdateTime) / 1000;
  lastUpdateTime = time;
}

function setHoveredElement(event, element) {
  updateDwellTimes(event.timeStamp);
  const square = event.pointerType === "mouse" ? element?.closest("#board .square") : null;
  hoveredSquare = square ? Number(square.dataset.square) : null;
}

// These listeners outlive a trial, because the next one may start with the cursor at rest on a square.
addEventListener("pointerover", (event) => setHoveredElement(event, event.target));
addEventListener("pointerout", (event) => setHoveredElement(event, event.relatedTarget));

/** Start a trial's measurement at `time`, in milliseconds on the clock of `performance.now`. */
export function resetDwellTimes(time) {
  dwellTimes = Array.from(EMPTY_BOARD, () => 0);
  lastUpdateTime = time;
}

/** Return the seconds on each square from the reset until `time`, or null if the cursor was on none. */
export function readDwellTimes(time) {
  updateDwellTimes(time);
  return dwellTimes.some(Boolean) ? [...dwellTimes] : null;
}
