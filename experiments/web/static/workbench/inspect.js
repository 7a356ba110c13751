// The Inspect tab: its state, which the URL encodes, and the requests that keep the display up to date with it.

import { InspectBoard } from "./inspect_board.js";
import { buildInspectUrl, OVERLAYS, parseInspectQuery } from "./inspect_url.js";
import { initialiseAgentMenu } from "./menus.js";
import { clearNotice, showNotice } from "./notice.js";
import { addDeletionListener } from "./saved_games.js";
import { renderSearch } from "./search.js";
import {
  buildBoardString,
  EMPTY_BOARD,
  EMPTY_SYMBOL,
  getColourToMove,
  replaceSquare,
  STONE_SYMBOLS,
} from "./shared/board.js";
import { fetchJson, getElement, sleep } from "./shared/page.js";
import { createSlider } from "./slider.js";
import { GameStepper } from "./stepper.js";

const DEFAULT_POSITION = { marks: buildBoardString([13, 22, 14, 12, 23, 5, 21, 15]), game: null, ply: 0 };
const DEFAULT_STATE = { ...DEFAULT_POSITION, agent: "cognitive", overrides: {}, seed: 8, overlays: ["probabilities"] };
const URL_UPDATE_INTERVAL_SECONDS = 0.12; // browsers rate-limit `history.replaceState`
const REFINEMENT_DELAY_SECONDS = 0.15; // leaves the server to the previews while a slider is dragged
const COPY_FEEDBACK_SECONDS = 1.5;
const REQUEST_NOTICE = "inspect-notice";
const LINK_NOTICE = "link-notice";

/** Wrap `task` so that calls made while it runs are merged into one rerun. A dragged slider then builds no queue. */
function coalesceCalls(task, onError) {
  let isRunning = false;
  let isRunRequested = false;
  return async () => {
    isRunRequested = true;
    if (isRunning) return;
    isRunning = true;
    while (isRunRequested) {
      isRunRequested = false;
      await task().catch(onError);
    }
    isRunning = false;
  };
}

function hasSameDistribution(first, second) {
  return first.marks === second.marks && first.agent === second.agent && first.overrides === second.overrides;
}

function isTabVisible() {
  return !getElement("inspect-tab").hidden;
}

class InspectTab {
  #config;
  #selectAgent;
  #board;
  #stepper;
  #state = DEFAULT_STATE; // replaced, never mutated, so identity shows whether a response is current
  #displayed = {}; // the latest `response`, and the `state` for which it was requested
  #solution = {};
  #isAgentAvailable = true;
  #areSlidersStale = true;

  constructor(config) {
    this.#config = config;
    const inspectableAgents = config.agents.filter((agent) => agent.is_inspectable);
    this.#selectAgent = initialiseAgentMenu(getElement("agent"), getElement("agent-description"), inspectableAgents);
    this.#board = new InspectBoard(config.sample_count, (square) => this.#toggleStone(square));
    this.#stepper = new GameStepper(config.games, (fields) => this.#updateState(fields));
    this.#addListeners();
    getElement("copy-link").hidden = !navigator.clipboard;
  }

  activate(query) {
    try {
      this.#updateState(parseInspectQuery(query), { rebuildSliders: true });
    } catch (error) {
      this.#updateState({}, { rebuildSliders: true });
      showNotice(LINK_NOTICE, `The link is damaged, so this is not its position. ${error.message}`);
    }
    this.#stepper.reloadGames(this.#state);
    this.#stepper.render(this.#state);
  }

  #addListeners() {
    const addListener = (id, eventType, handler) => getElement(id).addEventListener(eventType, handler);
    addListener("agent", "change", ({ target }) => this.#loadAgent(target.value));
    addListener("reset", "click", () => this.#loadAgent(this.#state.agent));
    addListener("next-search", "click", () => this.#updateState({ seed: this.#state.seed + 1 }));
    addListener("clear", "click", () => this.#updateState({ marks: EMPTY_BOARD, game: null }));
    addListener("copy-link", "click", ({ target }) => this.#copyUrl(target));
    addListener("overlays", "change", () =>
      this.#updateState({ overlays: OVERLAYS.filter((overlay) => getElement(`show-${overlay}`).checked) }),
    );
    // A pending update of the URL would be lost with the navigation, and Back would show an earlier state.
    document.querySelector("nav").addEventListener("click", () => this.#replaceUrl());
    addDeletionListener(() => {
      this.#state = { ...this.#state, ...DEFAULT_POSITION };
      this.#display(this.#state, { board: { marks: this.#state.marks } });
    });
  }

  #loadAgent(agent) {
    this.#updateState({ agent, overrides: {} }, { rebuildSliders: true });
  }

  #updateState(fields, { rebuildSliders = false } = {}) {
    this.#state = { ...this.#state, ...fields };
    this.#areSlidersStale ||= rebuildSliders;
    this.#renderControls();
    this.#fetchInspection();
    this.#syncUrl();
  }

  #renderControls() {
    const { agent, overlays } = this.#state;
    for (const overlay of OVERLAYS) getElement(`show-${overlay}`).checked = overlays.includes(overlay);
    this.#stepper.render(this.#state);
    this.#isAgentAvailable = this.#selectAgent(agent);
    if (this.#isAgentAvailable) {
      clearNotice(LINK_NOTICE);
      return;
    }
    const isGroup = this.#config.agents.some(({ name }) => name === agent);
    const reason = isGroup ? "is a group of agents" : "this server was not started with";
    showNotice(LINK_NOTICE, `The link names “${agent}”, which ${reason}. Choose an agent from the menu.`, {
      [`Use ${DEFAULT_STATE.agent}`]: () => this.#loadAgent(DEFAULT_STATE.agent),
    });
  }

  #replaceUrl() {
    // The fragment changes before `hashchange` hides the tab.
    if (location.hash.startsWith("#inspect")) history.replaceState(null, "", buildInspectUrl(this.#state));
  }

  #syncUrl = coalesceCalls(async () => {
    this.#replaceUrl();
    await sleep(URL_UPDATE_INTERVAL_SECONDS);
  }, reportError);

  /** Display the board without an analysis, so that an outdated one is never mistaken for the current one. */
  #showFailure = (error) => {
    this.#display(this.#state, { board: { marks: this.#state.marks } });
    const actions = { "Try again": () => this.#updateState({}, { rebuildSliders: true }) };
    if (Object.keys(this.#state.overrides).length)
      actions["Reset parameters"] = () => this.#loadAgent(this.#state.agent);
    showNotice(REQUEST_NOTICE, `The analysis failed. ${error.message}`, actions);
    getElement("sliders").replaceChildren();
    getElement("reset").hidden = true;
    this.#areSlidersStale = true;
  };

  #fetchInspection = coalesceCalls(async () => {
    const state = this.#state;
    const { marks, overrides, seed } = state;
    const agent = this.#isAgentAvailable ? state.agent : null;
    const response = await fetchJson("inspect", { marks, agent, overrides, seed });
    const { state: previousState, response: previousResponse } = this.#displayed;
    if (previousResponse?.distribution && hasSameDistribution(previousState, state)) {
      response.distribution = previousResponse.distribution; // it may already be refined
    }
    clearNotice(REQUEST_NOTICE);
    if (this.#areSlidersStale && state === this.#state) this.#renderSliders(response.sliders);
    this.#display(state, response);
    this.#refineDistribution();
    this.#fetchSolution();
  }, this.#showFailure);

  #refineDistribution = coalesceCalls(async () => {
    const { state, response } = this.#displayed;
    const { marks, agent, overrides, overlays } = state;
    const { distribution } = response;
    if (!distribution?.sample_count || !overlays.includes("probabilities")) return;
    await sleep(REFINEMENT_DELAY_SECONDS);
    while (state === this.#state && isTabVisible() && distribution.sample_count < this.#config.sample_count) {
      const batch = await fetchJson("refine", { marks, agent, overrides, start: distribution.sample_count });
      distribution.weights = distribution.weights.map((count, square) => count + batch.weights[square]);
      distribution.sample_count = batch.sample_count;
      this.#renderBoard();
    }
  }, this.#showFailure);

  #fetchSolution = coalesceCalls(async () => {
    const { state, response } = this.#displayed;
    const { marks, overlays } = state;
    if (!overlays.includes("solver") || response.board_error !== null || this.#solution.marks === marks) return;
    const values = await fetchJson("solve", { marks });
    this.#solution = { marks, values };
    this.#renderBoard();
  }, this.#showFailure);

  #display(state, response) {
    this.#displayed = { state, response };
    this.#renderBoard();
    renderSearch(response.search, state.marks);
  }

  #renderBoard() {
    const { state, response } = this.#displayed;
    const solverValues = this.#solution.marks === state.marks ? this.#solution.values : null;
    this.#board.render(state, response, solverValues);
  }

  #renderSliders(parameters) {
    const onChange = (name, value) => this.#updateState({ overrides: { ...this.#state.overrides, [name]: value } });
    const sliders = parameters.map((parameter) => {
      const value = this.#state.overrides[parameter.name] ?? parameter.value;
      return createSlider({ ...parameter, value }, onChange);
    });
    getElement("sliders").replaceChildren(...sliders);
    getElement("reset").hidden = !sliders.length;
    this.#areSlidersStale = false;
  }

  #toggleStone(square) {
    const boardString = this.#state.marks;
    const stoneSymbol = getElement("stone-colour").value || STONE_SYMBOLS[getColourToMove(boardString)];
    const symbol = boardString[square] === EMPTY_SYMBOL ? stoneSymbol : EMPTY_SYMBOL;
    this.#updateState({ marks: replaceSquare(boardString, square, symbol) });
  }

  async #copyUrl(button) {
    await navigator.clipboard.writeText(buildInspectUrl(this.#state));
    button.textContent = "Copied";
    await sleep(COPY_FEEDBACK_SECONDS);
    button.textContent = "Copy link";
  }
}

/**
 * Set up the Inspect tab.
 * @param {object} config The response of `api/config`.
 * @returns {(query: URLSearchParams) => void} The function to call with the URL's parameters when the tab is displayed.
 */
export function initialiseInspectTab(config) {
  const tab = new InspectTab(config);
  return (query) => tab.activate(query);
}
