// A tenant's jobs. The token lasts as long as the tab, and no cookie carries it.

import { createElement, createTable, renderReport } from "./report.js";

const POLL_MILLISECONDS = 700;
/** @param {string} id */
const getElementById = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const [view, problem, signIn, signOut] = ["view", "problem", "sign-in", "sign-out"].map(
  getElementById,
);
const tokenField = /** @type {HTMLInputElement} */ (getElementById("token"));
/** @param {Job} job */
const isFinished = (job) => !["queued", "running"].includes(job.status);

/** @param {string} path */
async function fetchApi(path, method = "GET") {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`v1/${path}`, { method, headers });
  if (response.status === 401) sessionStorage.removeItem("token");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** @param {unknown} error */
function showError(error) {
  problem.textContent = error instanceof Error ? error.message : "";
  problem.hidden = !error;
}

/**
 * Replaces the children only if they differ, so that a click or a selection survives.
 * @type {(node: Element, ...children: Child[]) => void}
 */
function updateChildren(node, ...children) {
  const updated = createElement("div", {}, ...children);
  if (updated.innerHTML !== node.innerHTML) node.replaceChildren(...updated.childNodes);
}

/** @param {Job} job */
function renderStatus({ status, progress }) {
  if (!progress) return createElement("span", { class: status }, status);
  const { phase, done, total } = progress;
  const bar = createElement("progress", total ? { value: done, max: total } : {});
  const percentage = total ? ` ${Math.floor((100 * done) / total)}%` : "";
  return createElement("span", {}, bar, phase + percentage);
}

/** @param {Job} job */
const createCancelButton = (job) =>
  isFinished(job) ? [] : createElement("button", { "data-job": job.id }, "Cancel");

/** @param {Element} root */
async function showList(root) {
  const jobs = await (await fetchApi("jobs")).json();
  /** @param {Job} job */
  const row = (job) => [
    createElement("a", { href: `#${job.id}` }, String(job.id)),
    [job.name, createElement("p", {}, job.paths.join(" "))],
    new Date(job.submitted).toLocaleString(),
    renderStatus(job),
    createCancelButton(job),
  ];
  const headings = ["Job", "Name and paths", "Submitted", "Status", ""];
  const updated = createTable("jobs", headings, jobs.map(row));
  const [old, cells] = [root.querySelectorAll("td"), updated.querySelectorAll("td")];
  const placeholder = createElement("p", {}, "No jobs yet. Start one with `mapwasm submit`.");
  if (!jobs.length) updateChildren(root, placeholder);
  else if (old.length !== cells.length) root.replaceChildren(updated);
  else cells.forEach((cell, index) => updateChildren(old[index], ...cell.childNodes));
  return true;
}

/** @type {(root: Element, id: number) => () => Promise<boolean>} */
function createJobView(root, id) {
  const [title, actions, status, stats] = ["h2", "div", "div", "div"].map((tag) =>
    createElement(tag, {}),
  );
  const log = createElement("pre", { id: "log" });
  const decoder = new TextDecoder();
  const header = createElement("header", {}, title, actions);
  root.append(header, status, stats, createElement("h2", {}, "Log"), log);
  let logOffset = 0;
  return async () => {
    const job = await (await fetchApi(`jobs/${id}`)).json();
    if (job.log_size > logOffset) {
      const bytes = await (await fetchApi(`jobs/${id}/log?start=${logOffset}`)).arrayBuffer();
      logOffset += bytes.byteLength;
      log.append(decoder.decode(bytes, { stream: true }));
    }
    const failure = job.failure ? createElement("pre", { class: "failed" }, job.failure.message) : [];
    updateChildren(title, `Job ${job.id}: ${job.name}`);
    updateChildren(actions, createCancelButton(job));
    updateChildren(status, createElement("p", {}, job.paths.join(" ")), renderStatus(job), failure);
    updateChildren(stats, job.stats ? renderReport(job.stats) : []);
    return !isFinished(job);
  };
}

/** Shows the view that the URL selects, and polls until it is replaced or can no longer change. */
async function navigate() {
  const root = createElement("div", {});
  const id = Number(location.hash.slice(1));
  const hasToken = () => sessionStorage.getItem("token") !== null;
  view.replaceChildren(root);
  [signIn.hidden, signOut.hidden] = [hasToken(), !hasToken()];
  if (!hasToken()) return;
  const refresh = id > 0 ? createJobView(root, id) : () => showList(root);
  for (let shouldPoll = true; shouldPoll && root.isConnected; ) {
    try {
      shouldPoll = await refresh();
      showError(null);
    } catch (error) {
      showError(error);
      if (!hasToken()) return navigate();
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", tokenField.value.trim());
  tokenField.value = "";
  navigate();
});
signOut.addEventListener("click", () => {
  sessionStorage.removeItem("token");
  navigate();
});
view.addEventListener("click", ({ target }) => {
  const job = target instanceof HTMLElement && target.dataset.job;
  if (job) fetchApi(`jobs/${job}/kill`, "POST").catch(showError);
});
addEventListener("hashchange", navigate);
navigate();
