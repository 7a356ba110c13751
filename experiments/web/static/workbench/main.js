// Loads the configuration, and displays the tab that the URL fragment names: #play, #inspect?... or #fit.

import { initialiseFitTab } from "./fit.js";
import { initialiseInspectTab } from "./inspect.js";
import { showNotice } from "./notice.js";
import { initialisePlayTab } from "./play.js";
import { fetchJson, getElement, showError } from "./shared/page.js";

function showRequestedTab(activationHandlers) {
  const [requestedTab, queryString] = location.hash.slice(1).split("?");
  const activeTab = activationHandlers.has(requestedTab) ? requestedTab : "play";
  for (const tab of activationHandlers.keys()) {
    getElement(`${tab}-tab`).hidden = tab !== activeTab;
    document.querySelector(`nav [href="#${tab}"]`).ariaCurrent = tab === activeTab ? "page" : null;
  }
  showError("");
  const activateTab = activationHandlers.get(activeTab);
  activateTab(new URLSearchParams(queryString));
}

try {
  const config = await fetchJson("config");
  const activationHandlers = new Map([
    ["play", initialisePlayTab(config)],
    ["inspect", initialiseInspectTab(config)],
    ["fit", initialiseFitTab(config)],
  ]);
  addEventListener("hashchange", () => showRequestedTab(activationHandlers));
  showRequestedTab(activationHandlers);
} catch (error) {
  showNotice("startup-notice", `The workbench could not start. ${error.message}`, {
    "Try again": () => location.reload(),
  });
}
getElement("loading").remove();
