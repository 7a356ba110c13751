// The participant's API client. An answer remains in local storage until the server acknowledges it.

import { fetchJson, readStorage, showError, sleep, writeStorage } from "./shared/page.js";

const RETRY_DELAY_SECONDS = 1;
const SLOW_REQUEST_SECONDS = 4;
const KEY_BYTE_COUNT = 16;

async function fetchWithRetry(route, body) {
  const warnOfDelay = () => showError("The connection is slow. Your answers are safe. Please keep this page open.");
  const warningTimer = setTimeout(warnOfDelay, 1000 * SLOW_REQUEST_SECONDS);
  try {
    while (true) {
      try {
        return await fetchJson(route, body);
      } catch (error) {
        if (error.isPermanent) throw error;
        clearTimeout(warningTimer);
        showError("The connection is lost. Your answers are safe, and this will carry on by itself.");
        await sleep(RETRY_DELAY_SECONDS);
      }
    }
  } finally {
    clearTimeout(warningTimer);
    showError("");
  }
}

function generateSecretKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(KEY_BYTE_COUNT));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** One tab's connection to a participant's session. Only the tab that was loaded last may use the session. */
export class Connection {
  #credentials;
  #linkParameters;
  #storageKeys;
  #tabId = generateSecretKey();

  /**
   * Create the connection of the participant in the page's URL.
   * @returns {Promise<Connection>}
   * @throws {Error} If the browser has no local storage.
   */
  static async create() {
    const { id_parameter: idParameter, link_parameters: keptNames } = await fetchWithRetry("link");
    const query = new URLSearchParams(location.search);
    const linkParameters = Object.fromEntries(keptNames.map((name) => [name, query.get(name) ?? ""]));
    try {
      return new Connection(query.get(idParameter) ?? "", linkParameters);
    } catch (cause) {
      throw new Error("This study needs to store data in your browser. Please allow that for this site.", { cause });
    }
  }

  constructor(participant, linkParameters) {
    // Renaming a storage key would lock out the participants of a running experiment.
    const prefix = `${location.pathname}:${participant}`;
    this.#storageKeys = {
      secretKey: `${prefix}:key`,
      pendingAnswer: `${prefix}:unsent`,
      elapsedTime: `${prefix}:shown`,
      activeTab: `${prefix}:tab`,
    };
    this.#linkParameters = linkParameters;
    this.#credentials = { participant, key: readStorage(this.#storageKeys.secretKey, generateSecretKey()) };
    writeStorage(this.#storageKeys.secretKey, this.#credentials.key);
    writeStorage(this.#storageKeys.activeTab, this.#tabId);
  }

  /** Start or resume the session, resend any unacknowledged answer, and return the current view. */
  async join() {
    const view = await this.#post("join", { link: this.#linkParameters });
    const pendingAnswer = readStorage(this.#storageKeys.pendingAnswer, null);
    return pendingAnswer ? this.sendAnswer(pendingAnswer) : view;
  }

  /** Send `answer`, retrying until it is acknowledged or refused, and return the next view. */
  async sendAnswer(answer) {
    this.#writeIfActive(this.#storageKeys.pendingAnswer, answer);
    try {
      return await this.#post("answer", answer);
    } finally {
      this.#writeIfActive(this.#storageKeys.pendingAnswer, null);
    }
  }

  /** Return the current view of a session that waits for another participant. */
  poll() {
    return this.#post("poll", {});
  }

  /** Return the seconds for which earlier page loads displayed `step`. */
  readElapsedSeconds(step) {
    const stored = readStorage(this.#storageKeys.elapsedTime, {});
    return stored.step === step ? (stored.seconds ?? 0) : 0;
  }

  /** Store the `seconds` for which `step` has been displayed. A start time would also count a server outage. */
  writeElapsedSeconds(step, seconds) {
    this.#writeIfActive(this.#storageKeys.elapsedTime, { step, seconds });
  }

  /** Return a promise that is rejected as soon as another tab takes over the session. */
  async watchOtherTabs() {
    while (true) {
      await new Promise((resolve) => addEventListener("storage", resolve, { once: true }));
      this.#assertActive();
    }
  }

  #post(route, body) {
    this.#assertActive(); // a suspended tab can miss the storage event
    return fetchWithRetry(route, { ...this.#credentials, ...body });
  }

  #isActive() {
    return readStorage(this.#storageKeys.activeTab, null) === this.#tabId;
  }

  #assertActive() {
    if (!this.#isActive()) throw new Error("This study is open in another tab. Carry on there, or reload this page.");
  }

  #writeIfActive(key, value) {
    if (this.#isActive()) writeStorage(key, value);
  }
}
