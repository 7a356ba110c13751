// The agent menu of the Play and Inspect tabs.

import { createHtml } from "./shared/page.js";

/**
 * Fill a menu with agents, and keep the description of the selected one up to date.
 * @param {HTMLSelectElement} menu
 * @param {HTMLElement} descriptionElement
 * @param {{name: string, group: string, label: string, description: string}[]} agents
 * @returns {(name: string) => boolean} A function that selects an agent and returns whether it exists. If it does
 *   not, the menu has no selection.
 */
export function initialiseAgentMenu(menu, descriptionElement, agents) {
  for (const [group, members] of Map.groupBy(agents, (agent) => agent.group)) {
    const options = members.map(({ name, label }) => createHtml("option", { value: name }, label));
    menu.append(createHtml("optgroup", { label: group }, ...options));
  }

  function selectAgent(requestedName) {
    const agent = agents.find(({ name }) => name === requestedName);
    menu.value = requestedName;
    descriptionElement.textContent = agent?.description ?? "";
    return Boolean(agent);
  }

  menu.addEventListener("change", () => selectAgent(menu.value));
  selectAgent(menu.value);
  return selectAgent;
}
