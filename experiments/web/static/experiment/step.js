// One step of a session: it times the answer to a screen, and enforces the time limit.

import { readDwellTimes, resetDwellTimes } from "./cursor.js";
import { createButton, disableControls } from "./display.js";
import { getElement } from "./shared/page.js";

export const DEBOUNCE_SECONDS = 0.4; // so that a second press does not answer the next screen
const CLOCK_INTERVAL_MS = 100;

/** Return whether `event` is the second click of a double click that began on the previous screen, `seconds` ago. */
export function isRepeatedClick(event, seconds) {
  return event.detail > 1 && seconds < DEBOUNCE_SECONDS;
}

function showClock(timeLimit, elapsedSeconds) {
  const remainingSeconds = Math.max(timeLimit - elapsedSeconds, 0);
  const thresholds = { max: timeLimit, low: timeLimit / 4, high: timeLimit / 2, optimum: timeLimit };
  Object.assign(getElement("time-left"), thresholds, { value: remainingSeconds });
  getElement("seconds-left").textContent = `${Math.ceil(remainingSeconds)} s`;
  getElement("clock").hidden = false;
}

/** What a task's screen uses to obtain its response. */
export class Step {
  #view;
  #connection;
  #previousAnswerTime;
  #onAnswer = null; // set only while an answer is awaited
  #abortController = new AbortController();

  /**
   * @param {object} view The server's view of this step.
   * @param {import("./connection.js").Connection} connection
   * @param {?number} previousAnswerTime When the previous answer was given, in milliseconds on the clock of
   *   `performance.now`. It is null for the first step after a page load.
   */
  constructor(view, connection, previousAnswerTime) {
    this.#view = view;
    this.#connection = connection;
    this.#previousAnswerTime = previousAnswerTime;
  }

  /** The signal that is aborted once the step has its answer, for removing event listeners. */
  get signal() {
    return this.#abortController.signal;
  }

  /** The seconds since the previous answer, or null after a page load. */
  get secondsSincePreviousAnswer() {
    return this.#previousAnswerTime === null ? null : (performance.now() - this.#previousAnswerTime) / 1000;
  }

  /** Give `answer`, at the time of the input `event`. It is ignored unless `waitForAnswer` is pending. */
  submit(answer, event) {
    this.#onAnswer?.(answer, event);
  }

  /** Create a primary button with the text `label`, which submits the result of `getAnswer`. */
  createSubmitButton(label, getAnswer = () => null) {
    return createButton(label, (event) => this.submit(getAnswer(), event), { isPrimary: true });
  }

  /**
   * Wait for `submit`, timed from the frame that displays the screen to the input event, so excluding network latency.
   * @param {?number} [timeLimit] Seconds after which the step ends without `submit`.
   * @param {() => any} [getTimeoutAnswer] Returns the answer in that case.
   * @returns {Promise<object>} The fields of the request that depend on the answer.
   */
  async waitForAnswer(timeLimit = null, getTimeoutAnswer = () => null) {
    const { step, track_cursor: tracksCursor } = this.#view;
    const isPageLoad = this.#previousAnswerTime === null;
    const secondsBeforeReload = isPageLoad ? this.#connection.readElapsedSeconds(step) : 0;
    const frameTime = await new Promise(requestAnimationFrame);
    const getElapsedSeconds = (time) => secondsBeforeReload + Math.max(time - frameTime, 0) / 1000;
    resetDwellTimes(frameTime);

    const { promise, resolve } = Promise.withResolvers();
    this.#onAnswer = (answer, event) => {
      const seconds = getElapsedSeconds(event.timeStamp);
      if (isRepeatedClick(event, seconds)) return;
      resolve({ answer, seconds, dwell: tracksCursor ? readDwellTimes(event.timeStamp) : null });
    };
    const updateClock = () => {
      const seconds = getElapsedSeconds(performance.now());
      showClock(timeLimit, seconds);
      this.#connection.writeElapsedSeconds(step, seconds);
    };
    const timers = [];
    if (timeLimit) {
      updateClock();
      const expire = () => resolve({ answer: getTimeoutAnswer(), seconds: timeLimit });
      timers.push(setInterval(updateClock, CLOCK_INTERVAL_MS));
      timers.push(setTimeout(expire, 1000 * (timeLimit - getElapsedSeconds(performance.now()))));
    }
    const response = await promise;

    timers.forEach(clearTimeout);
    this.#onAnswer = null;
    this.#abortController.abort();
    getElement("clock").hidden = true;
    disableControls();
    return { ...response, interrupted: isPageLoad };
  }
}
