// One live camera: its picture, its status, what is wrong with it, and its counts.

import { chip, fill, h, say, setStatus, switcher } from "../dom.js";
import { MODES, THERMAL_SHARES, paint, sensorToShow } from "../paint.js";
import { site } from "../site.js";
import { Stage } from "../stage.js";
import { faultsOf, rulesOf } from "./facts.js";
import { Feed } from "./feed.js";

export const mode = () => localStorage.getItem("mode") ?? "rgb";

export function modeSwitcher(onChange) {
  return switcher("Picture", MODES, mode(), (chosen) => {
    localStorage.setItem("mode", chosen);
    onChange();
  });
}

function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom >= 0 && top < innerHeight;
}

export class Monitor {
  stage = new Stage();
  status = chip("unknown");
  faults = h("p.notice.poor");
  counts = h("ul.counts");

  constructor(name, signal) {
    this.feed = new Feed(name, () => this.repaint(), signal);
  }

  update() {
    if (isOnScreen(this.stage.node)) this.feed.update();
    if (this.feed.status === this.status.textContent) this.#describe();
    else this.repaint();
  }

  repaint() {
    const { view, camera, isWorking } = this.feed;
    if (view) {
      const sensor = sensorToShow(view, mode() === "ir" ? "ir" : "rgb");
      const rules = rulesOf(camera, isWorking ? view.result : null);
      paint(this.stage, view, sensor, { rules, blend: mode() === "blend" ? THERMAL_SHARES.blend : 0 });
    } else {
      this.stage.show({});
      this.stage.draw([]);
    }
    this.#describe();
  }

  #describe() {
    const { view, camera, status, isWorking, note } = this.feed;
    setStatus(this.status, status);
    this.stage.note(note);
    say(this.faults, site.isHeard ? faultsOf(camera) : "");
    const counted = rulesOf(camera, isWorking ? (view?.result ?? camera) : null).filter(({ count }) => count);
    if (this.counts.textContent === counted.map(({ text }) => text).join("")) return;
    fill(this.counts, counted.map(({ kind, name, count, isActive }) =>
      h(`li.${kind}${isActive ? ".active" : ""}`, `${name}: `, h("b", count))));
  }
}
