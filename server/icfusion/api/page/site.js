// What the server says of itself, kept fresh. It polls, since a browser allows only six streams to one server.

import { ask, call, pause } from "./api.js";
import { plain } from "./words.js";

const EVERY_MS = 200;
const IDLE_EVERY_MS = 1000;
const MODEL_EVERY_MS = 2000;
const PATIENCE_MS = 3000;
const DATE_RESOLUTION_MS = 1000;

export const site = {
  /** `GET /cameras`, as it last was. */
  report: null,
  /** Whether `report` is current. */
  isHeard: false,
  model: null,
  /** `GET /settings`: what the server lets us change. */
  editing: null,
  /** Why the server cannot be used now, or "". */
  trouble: "",
  /** The server's clock less ours, in milliseconds. */
  clockOffset: 0,
  /** On the server's clock, as alarms are, in Unix seconds. */
  now: () => (Date.now() + site.clockOffset) / 1000,
  camera: (name) => site.report.cameras.find((camera) => camera.name === name),
};

/** What the operator must do before the page can change anything, or "". */
export function whyNoEdits({ ofSources = false } = {}) {
  const { has_file, has_key, allows_sources } = site.editing;
  const lacking = [
    !has_key && "ICFUSION_API_KEY set",
    !has_file && "--cameras cameras.toml",
    ofSources && !allows_sources && "--allow-source-edits",
  ].filter(Boolean);
  return lacking.length ? `To do this here, start the server with ${new Intl.ListFormat("en").format(lacking)}.` : "";
}

const listeners = new Map();
let modelAskedAt = -Infinity;

/** Calls `listener` now and after each poll, until `signal` aborts. Polls are faster while one is `eager`. */
export function follow(listener, signal, { eager = false } = {}) {
  if (signal?.aborted) return;
  listeners.set(listener, eager);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  listener();
}

export async function refresh() {
  const options = { patience: PATIENCE_MS };
  let report;
  try {
    if (!site.isHeard) {
      const { content, headers } = await call("settings", options);
      site.editing = content;
      site.clockOffset = Date.parse(headers.get("Date")) + DATE_RESOLUTION_MS - Date.now() || 0;
    }
    report = await ask("cameras", options);
    if (site.trouble || !site.model || performance.now() - modelAskedAt > MODEL_EVERY_MS) {
      modelAskedAt = performance.now();
      site.model = await ask("model", options);
    }
    site.trouble = "";
  } catch (error) {
    const why = error.status === 503 ? `The server is not ready: ${error.message}.` : plain(error.message);
    site.trouble = error.status === 401 ? "" : `${why} This page keeps trying.`;
  }
  site.report = report ?? site.report;
  site.isHeard = Boolean(report);
  for (const listener of listeners.keys()) listener();
}

/** Runs `work` now and then each second, while the server is heard and the page is seen. */
export async function repeat(work, signal) {
  while (!signal.aborted) {
    if (site.isHeard && !document.hidden) await work();
    await pause(IDLE_EVERY_MS);
  }
}

export async function keepRefreshing(isPaused) {
  for (;;) {
    if (!isPaused()) await refresh().catch(reportError);
    const eager = site.isHeard && [...listeners.values()].includes(true);
    await pause(eager ? EVERY_MS : IDLE_EVERY_MS);
  }
}
