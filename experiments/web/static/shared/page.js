// DOM, HTTP and storage helpers for both applications. Strings are inserted as text nodes, never parsed as HTML.

export const COLOUR_NAMES = ["Black", "White"];

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const STORAGE_PREFIX = "fourinarow:";
const DEFAULT_TIMEOUT_SECONDS = 20;
const TRANSIENT_CLIENT_STATUSES = [408, 429]; // a proxy's timeout and rate limit

/**
 * Find an element of the page.
 * @param {string} id
 * @returns {HTMLElement}
 */
export function getElement(id) {
  return document.getElementById(id);
}

/**
 * Wait for a duration.
 * @param {number} seconds
 * @returns {Promise<void>}
 */
export function sleep(seconds) {
  return new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
}

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice("on".length), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/**
 * Create an HTML element.
 * @param {string} tag
 * @param {object} attributes Values by attribute name. A name such as `onclick` adds an event listener.
 * @param {...(Node|string|number)} children
 * @returns {HTMLElement}
 */
export function createHtml(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

/**
 * Create an SVG element.
 * @param {string} tag
 * @param {object} attributes As for `createHtml`.
 * @param {...(Node|string|number)} children
 * @returns {SVGElement}
 */
export function createSvg(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

/**
 * Display an error banner.
 * @param {string} message An empty string hides the banner.
 */
export function showError(message) {
  getElement("error").textContent = message;
}

/**
 * Set a status line.
 * @param {HTMLElement} element
 * @param {string} text
 * @param {?number} colour The stone to display before the text: 0 for black, 1 for white, or null for none.
 */
export function showStatus(element, text, colour = null) {
  if (element.textContent !== text) element.textContent = text; // a screen reader announces every replacement
  if (colour === null) delete element.dataset.colour;
  else element.dataset.colour = colour;
}

/**
 * Call the server's API.
 * @param {string} route The path below `api/`.
 * @param {object} [body] The JSON body of a POST request. Without it, the request is a GET.
 * @param {number} [timeoutSeconds]
 * @returns {Promise<any>} The decoded response.
 * @throws {Error} With `isPermanent` set if a retry would fail in the same way.
 */
export async function fetchJson(route, body, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS) {
  const options = { signal: AbortSignal.timeout(1000 * timeoutSeconds) };
  if (body) {
    options.method = "POST";
    options.headers = { "content-type": "application/json" };
    options.body = JSON.stringify(body);
  }
  let response;
  let responseBody;
  try {
    response = await fetch(`api/${route}`, options);
    responseBody = await response.json();
  } catch {
    throw new Error("The server is not responding.");
  }
  if (!response.ok) {
    const error = new Error(responseBody?.error ?? `The server answered with status ${response.status}.`);
    error.isPermanent = response.status < 500 && !TRANSIENT_CLIENT_STATUSES.includes(response.status);
    throw error;
  }
  return responseBody;
}

/**
 * Read a value from local storage.
 * @param {string} key
 * @param {any} defaultValue The result if the stored value is missing or null.
 * @returns {any}
 */
export function readStorage(key, defaultValue) {
  return JSON.parse(localStorage.getItem(STORAGE_PREFIX + key)) ?? defaultValue;
}

/**
 * Write a value to local storage.
 * @param {string} key
 * @param {any} value Must be serializable as JSON.
 */
export function writeStorage(key, value) {
  localStorage.setItem(STORAGE_PREFIX + key, JSON.stringify(value));
}

addEventListener("unhandledrejection", (event) => showError(event.reason.message));
