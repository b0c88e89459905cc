// One camera, enlarged.

import { fill, h } from "../dom.js";
import { follow, site } from "../site.js";
import { figuresOf } from "./facts.js";
import { cameraHeading, noSuchCamera } from "./heading.js";
import { Monitor, modeSwitcher } from "./monitor.js";

export function cameraView({ name, signal }) {
  const monitor = new Monitor(name, signal);
  const figures = h("dl.figures");
  const missing = noSuchCamera(name);
  const body = h("div.with-side",
    h("div.stack", monitor.faults, h("div.large", monitor.stage.node)),
    h("div.stack",
      h("div.card.stack.counted", h("h2", "Counts"), monitor.counts),
      h("div.card.stack", h("h2", "Stream"), figures)));

  follow(() => {
    const camera = site.camera(name);
    missing.hidden = Boolean(camera);
    body.hidden = monitor.status.hidden = !camera;
    if (!camera) return;
    monitor.update();
    fill(figures, Object.entries(figuresOf(camera)).flatMap(([term, value]) =>
      [h("dt", term), h("dd", site.isHeard ? value : "unknown")]));
  }, signal, { eager: true });

  const tools = h("div.tools", modeSwitcher(() => site.camera(name) && monitor.repaint()));
  return h("section.stack", cameraHeading(name, monitor.status, tools), missing, body);
}
