// The settings that a camera's watcher most often changes.

import { call, settingsPath } from "../api.js";
import { field, h, say } from "../dom.js";
import { site } from "../site.js";
import { settingsFault } from "../words.js";

export function tuningForm(name, signal) {
  const number = (properties) => h("input", { type: "number", step: "any", ...properties });
  const inputs = {
    fps: number({ min: 0.01, max: 240, placeholder: 5 }),
    threshold: number({ min: 0, max: 1, placeholder: site.model?.threshold ?? "" }),
  };
  const state = h("span.faint", { role: "status" });
  let version = null;

  function show({ content, headers }) {
    for (const [key, input] of Object.entries(inputs)) input.value = content[key] ?? "";
    version = headers.get("ETag");
    form.inert = false;
  }

  const load = () => call(settingsPath(name), { signal }).then(show, ({ message }) => say(state, settingsFault(message)));

  async function onsubmit(event) {
    event.preventDefault();
    const json = Object.fromEntries(Object.entries(inputs).map(([key, input]) => [key, input.value === "" ? null : input.valueAsNumber]));
    try {
      show(await call(settingsPath(name), { method: "PATCH", json, headers: { "If-Match": version } }));
      say(state, "Saved, and in effect");
    } catch ({ message, status }) {
      say(state, status === 412 ? "Not saved, since someone else has changed this camera. These are its values now." : settingsFault(message));
      if (status === 412) load();
    }
  }

  const form = h("form.card.stack", { inert: true, onsubmit, oninput: () => say(state, "") }, h("h2", "Settings"),
    h("div.halves", field("Pairs a second", inputs.fps), field("Threshold", inputs.threshold)),
    h("div.row", h("button", "Apply"), state));
  load();
  return form;
}
