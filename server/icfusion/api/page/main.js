// The frame around the views: which one is shown, the key, and what is wrong with the server.

import { alarmView } from "./alarms/alarm.js";
import { alarmsView } from "./alarms/view.js";
import { key } from "./api.js";
import { byId, fill, say } from "./dom.js";
import { cameraView } from "./live/camera.js";
import { wallView } from "./live/wall.js";
import { reviewView } from "./review/editor.js";
import { reviewsView } from "./review/list.js";
import { rulesView } from "./rules/view.js";
import { addView } from "./setup/add.js";
import { calibrateView } from "./setup/calibrate.js";
import { follow, keepRefreshing, refresh, site } from "./site.js";
import { tryView } from "./try/view.js";

/** By the first part of the address: its link in the header, and what makes it of `{ name, query, signal }`. */
const VIEWS = new Map([
  ["live", ["live", (route) => (route.name ? cameraView(route) : wallView(route))]],
  ["add", ["live", addView]],
  ["calibrate", ["live", calibrateView]],
  ["rules", ["live", rulesView]],
  ["alarms", ["alarms", (route) => (route.name ? alarmView(route) : alarmsView(route))]],
  ["reviews", ["reviews", (route) => (route.name ? reviewView(route) : reviewsView(route))]],
  ["try", ["try", tryView]],
]);

const keyForm = byId("key-form");
let shown = null;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a link that was cut short
  }
}

function showView() {
  shown?.abort();
  shown = null;
  if (!site.report || !keyForm.hidden) return fill(byId("view"));
  const [, place, name, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)\??(.*)$/);
  const isWatching = site.report.cameras.some(({ status }) => status !== "no-source");
  const [link, view] = VIEWS.get(place) ?? VIEWS.get(isWatching ? "live" : "try");
  for (const each of document.querySelectorAll("header nav a")) {
    each.ariaCurrent = each.hash === `#${link}` ? "page" : null;
  }
  shown = new AbortController();
  fill(byId("view"), view({ name: decoded(name), query: new URLSearchParams(query), signal: shown.signal }));
}

function faultsOf({ reload_error, history, webhooks, mqtt }, model) {
  return [
    reload_error && `The cameras file has a fault, so its last edit is not in use: ${reload_error}`,
    model?.reload_error && `The new model is not in use: ${model.reload_error}`,
    history?.error && `Alarms cannot be stored: ${history.error}`,
    ...webhooks.map(({ host, error }) => error && `Alarms do not reach the webhook at ${host}: ${error}`),
    mqtt && !mqtt.connected && "The MQTT broker is not connected.",
  ].filter(Boolean);
}

follow(() => {
  const { model, report, isHeard, trouble } = site;
  say(byId("trouble"), trouble);
  say(byId("faults"), isHeard ? faultsOf(report, model).join("\n") : "");
  say(byId("model"), model ? `${model.name} · ${model.workers.join(", ")}` : "");
  if (isHeard) keyForm.hidden = true;
  if (isHeard && !shown) showView();
});

addEventListener("hashchange", () => {
  showView();
  scrollTo(0, 0);
  if (document.activeElement === document.body) byId("view").focus({ preventScroll: true });
});
addEventListener("key-needed", () => {
  say(byId("key-error"), key.get() ? "That key is wrong." : "");
  keyForm.hidden = false;
  showView();
  byId("key").focus();
});
keyForm.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = byId("key").value.trim();
  if (/[^ -~]/.test(typed)) return say(byId("key-error"), "A key has only ASCII characters.");
  key.set(typed);
  byId("key").value = "";
  refresh();
});

keepRefreshing(() => document.hidden || !keyForm.hidden);
