// One camera, enlarged.

import { latestAlarms } from "../alarms/latest.js";
import { ask, call, cameraPath, settingsPath } from "../api.js";
import { button, confirmed, fill, h, linkTo, notice, say } from "../dom.js";
import { follow, refresh, site, whyNoEdits } from "../site.js";
import { plain } from "../words.js";
import { figuresOf } from "./facts.js";
import { cameraSection } from "./heading.js";
import { Monitor, modeSwitcher } from "./monitor.js";
import { tuningForm } from "./tuning.js";

export function cameraView(route) {
  const { name, signal } = route;
  const monitor = new Monitor(name, signal);
  const figures = h("dl.figures");
  const error = notice();

  async function remove() {
    if (!(await confirmed(`Remove ${name}?`, "Its addresses, calibration and rules go. Its alarms stay.", "Remove"))) return;
    try {
      await call(settingsPath(name), { method: "DELETE", read: "text" });
      await refresh();
      location.hash = "live";
    } catch ({ message }) {
      say(error, plain(message));
    }
  }

  async function saveFrame() {
    try {
      location.hash = linkTo("reviews", (await ask(`${cameraPath(name)}/reviews`, { method: "POST" })).id);
    } catch ({ message }) {
      say(error, whyNoEdits() || plain(message));
    }
  }

  follow(() => {
    const camera = site.camera(name);
    if (!camera) return;
    monitor.update();
    fill(figures, Object.entries(figuresOf(camera)).flatMap(([term, value]) =>
      [h("dt", term), h("dd", site.isHeard ? value : "unknown")]));
  }, signal, { eager: true });

  const body = h("div.with-side",
    h("div.stack", monitor.faults, h("div.large", monitor.stage.node), latestAlarms(signal, name)),
    h("div.stack",
      error,
      h("div.card.stack", h("h2", "Was someone missed?"), h("p.faint", "Keep this frame and mark them, for the model to learn from."),
        button("Save this frame", saveFrame)),
      h("div.card.stack.counted", h("h2", "Counts"), monitor.counts),
      h("div.card.stack", h("h2", "Stream"), figures),
      !whyNoEdits() && tuningForm(name, signal),
      !whyNoEdits() && button("Remove this camera", remove, "danger")));
  const tools = modeSwitcher(() => site.camera(name) && monitor.repaint());
  return cameraSection(route, "live", { status: monitor.status, tools, body });
}
