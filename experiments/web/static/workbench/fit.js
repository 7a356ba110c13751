// The Fit tab: fits the user's games, and plots the estimates against those of the 40 packaged participants.

import { clearNotice, showNotice } from "./notice.js";
import { deleteGames, readFinishedGames } from "./saved_games.js";
import { createHtml, createSvg, fetchJson, getElement } from "./shared/page.js";

const FIT_TIMEOUT_SECONDS = 120; // the first fit after installation compiles kernels
const NOTICE = "fit-notice";
const PLOT_MARGIN_PERCENT = 4;
const JITTER_TOP = 8;
const JITTER_HEIGHT = 20;
const JITTER_STEP = 0.618; // the golden ratio's multiples are evenly distributed modulo 1
const ESTIMATE_Y = 45;
const ESTIMATE_LABEL_Y = 67;
const DIRECTION_Y = 84;

function plotMetric({ population, value, low, high, directions: [lowerWord, higherWord] }) {
  const axisMin = Math.min(low, ...population);
  const axisMax = Math.max(high, ...population);

  function getX(metricValue) {
    const fraction = (metricValue - axisMin) / (axisMax - axisMin);
    return `${PLOT_MARGIN_PERCENT + (100 - 2 * PLOT_MARGIN_PERCENT) * fraction}%`;
  }

  const points = population.map((participantValue, index) => {
    const jitter = (index * JITTER_STEP) % 1;
    return createSvg("circle", { cx: getX(participantValue), cy: JITTER_TOP + jitter * JITTER_HEIGHT, r: 4 });
  });
  return createSvg(
    "svg",
    { "aria-hidden": true },
    ...points,
    createSvg("line", { x1: getX(low), x2: getX(high), y1: ESTIMATE_Y, y2: ESTIMATE_Y }),
    createSvg("circle", { class: "estimate", cx: getX(value), cy: ESTIMATE_Y, r: 7.5 }),
    createSvg("text", { class: "estimate", x: getX(value), y: ESTIMATE_LABEL_Y, "text-anchor": "middle" }, "You"),
    createSvg("text", { x: 0, y: DIRECTION_Y }, `← ${lowerWord}`),
    createSvg("text", { x: "100%", y: DIRECTION_Y, "text-anchor": "end" }, `${higherWord} →`),
  );
}

function renderMetric(metric) {
  const caption = createHtml(
    "div",
    {},
    createHtml("h2", {}, metric.title),
    createHtml("p", {}, metric.comparison),
    createHtml("p", { class: "muted" }, metric.estimate),
  );
  return createHtml("div", { class: "metric card" }, caption, plotMetric(metric));
}

function renderFit({ move_count: moveCount, metrics }) {
  getElement("fit-summary").textContent = metrics.length
    ? `From your last ${moveCount} moves:`
    : `Your last ${moveCount} moves look random to the model, so it can say nothing. Play some more games to win.`;
  getElement("metrics").replaceChildren(...metrics.map(renderMetric));
  getElement("caveat").hidden = !metrics.length;
  getElement("fit-result").hidden = false;
}

function countUserMoves({ moves, colour }) {
  return Math.ceil((moves.length - colour) / 2);
}

/**
 * Set up the Fit tab.
 * @param {object} config The response of `api/config`.
 * @returns {() => void} The function to call when the tab is displayed.
 */
export function initialiseFitTab(config) {
  let pendingRequest = null;

  function renderControls() {
    const moveCount = readFinishedGames().reduce((sum, game) => sum + countUserMoves(game), 0);
    const hasEnoughMoves = moveCount >= config.min_fit_moves;
    const advice = hasEnoughMoves ? "" : `A fit needs ${config.min_fit_moves}, and 100 say much more.`;
    getElement("fit").disabled = !hasEnoughMoves || pendingRequest !== null;
    getElement("fit-status").textContent = pendingRequest
      ? "Fitting…"
      : `You have made ${moveCount} moves in finished games. ${advice}`;
  }

  async function fitGames() {
    const request = { games: readFinishedGames().map(({ moves, colour }) => ({ moves, colour })) };
    pendingRequest = request;
    clearNotice(NOTICE);
    renderControls();
    try {
      const fit = await fetchJson("fit", request, FIT_TIMEOUT_SECONDS);
      if (request === pendingRequest) renderFit(fit);
    } catch (error) {
      if (request === pendingRequest) showNotice(NOTICE, error.message, { "Try again": fitGames });
    }
    if (request === pendingRequest) pendingRequest = null;
    renderControls();
  }

  getElement("fit").addEventListener("click", fitGames);
  getElement("delete-games").addEventListener("click", () => {
    if (!confirm("Forget every game played in this browser?")) return;
    deleteGames();
    pendingRequest = null; // its response would describe the deleted games
    clearNotice(NOTICE);
    getElement("fit-result").hidden = true;
    renderControls();
  });
  return renderControls;
}
