// The researcher's page: who has started, finished or stalled. The URL's fragment is the secret token.

import { createHtml, fetchJson, getElement, showError, sleep } from "./shared/page.js";

const REFRESH_INTERVAL_SECONDS = 10;
// In the order of the table's rows, so that those who may need help come first.
const STATUS_LABELS = {
  stalled: "Stalled",
  active: "Active",
  finished: "Finished",
  screened_out: "Screened out",
  declined: "Declined",
};

function formatTime(time) {
  return time ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "";
}

function createCount(label, count) {
  return createHtml("div", { class: "card" }, createHtml("strong", {}, count), label);
}

function createTable(participants, currency) {
  const formatters = {
    Participant: (row) => row.participant,
    Status: (row) => STATUS_LABELS[row.status],
    Part: (row) => (row.task ? `${row.part} of ${row.parts}: ${row.task}` : ""),
    Group: (row) => row.group,
    Bonus: (row) => (row.bonus ? currency + row.bonus.toFixed(2) : ""),
    Started: (row) => formatTime(row.joined),
    "Last activity": (row) => formatTime(row.last_activity),
  };
  const columns = Object.entries(formatters).filter(([, formatCell]) => participants.some(formatCell));
  const header = createHtml("tr", {}, ...columns.map(([name]) => createHtml("th", { scope: "col" }, name)));
  const rows = participants.map((row) =>
    createHtml("tr", { class: row.status }, ...columns.map(([, formatCell]) => createHtml("td", {}, formatCell(row)))),
  );
  return createHtml("table", {}, header, ...rows);
}

function showProgress({ title, participants, currency, max_participants: maxCount, stall_minutes: stallMinutes }) {
  const rowsByStatus = Object.keys(STATUS_LABELS).map((status) => participants.filter((row) => row.status === status));
  const counts = Object.values(STATUS_LABELS).map((label, index) => createCount(label, rowsByStatus[index].length));
  getElement("title").textContent = `${title}: progress`;
  getElement("summary").textContent =
    `Updated at ${new Date().toLocaleTimeString()}. A participant has stalled after ${stallMinutes} minutes without an answer.`;
  getElement("counts").replaceChildren(createCount(`Started, of ${maxCount}`, participants.length), ...counts);
  const table = participants.length ? createTable(rowsByStatus.flat(), currency) : "Nobody has started yet.";
  getElement("table").replaceChildren(table);
  getElement("report").hidden = false;
}

while (true) {
  try {
    showProgress(await fetchJson("progress", { token: location.hash.slice(1) }));
    showError("");
  } catch (error) {
    showError(error.message);
  }
  await sleep(REFRESH_INTERVAL_SECONDS);
}
