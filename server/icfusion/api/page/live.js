// "Live cameras". It polls, since a browser allows only six event streams to one server.

import { ask, pause } from "./api.js";
import { byId, say, setStatus } from "./dom.js";
import { Stage } from "./stage.js";

const EVERY_MS = 150;
const NO_FRAME = { status: "missing" };

const cards = new Map();

class Card {
  constructor(name) {
    this.node = byId("camera-card").content.firstElementChild.cloneNode(true);
    this.node.querySelector(".name").textContent = name;
    const [rgb, ir] = this.node.querySelectorAll(".stage");
    this.stages = [new Stage(rgb, "rgb"), new Stage(ir, "ir")];
    byId("cameras").append(this.node);
  }

  async update(camera) {
    setStatus(this.node.querySelector("h2 .chip"), camera.status);
    const sources = Object.entries(camera.sources);
    const faults = sources.filter(([, { error }]) => error).map(([sensor, { error }]) => `${sensor}: ${error}`);
    say(this.node.querySelector(".error"), [camera.error, ...faults].filter(Boolean).join("\n"));
    this.node.querySelector(".facts").textContent = factsOf(camera);

    const state = `${camera.status} ${camera.pairs}`;
    if (state === this.shown || (this.shown && !isOnScreen(this.node))) return;
    this.shown = state;
    const working = ["live", "degraded"].includes(camera.status);
    const path = `cameras/${encodeURIComponent(camera.name)}/view`;
    const view = working ? await ask(path).catch(() => null) : null;
    for (const stage of this.stages) {
      stage.place.parentElement.hidden = !(stage.sensor in camera.sources);
      stage.show(view?.result.sensors[stage.sensor] ?? NO_FRAME, view?.pictures[stage.sensor]);
      stage.mark(view?.result.detections ?? [], (hit) => `${hit.label} #${hit.track_id}`);
    }
    this.stages["rgb" in camera.sources ? 0 : 1].outline(camera.zones, view?.result.occupancy ?? {});
  }
}

function factsOf(camera) {
  const total = (field) => Object.values(camera.sources).reduce((sum, source) => sum + source[field], 0);
  return [
    `${camera.fps.toFixed(1)} pairs/s`,
    camera.delay_ms !== null && `delay ${Math.round(camera.delay_ms)} ms`,
    camera.skew_ms !== null && `skew ${Math.round(camera.skew_ms)} ms`,
    `${total("dropped")} frames skipped`,
    `${total("reconnects")} reconnects`,
  ].filter(Boolean).join(" · ");
}

function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

async function refresh() {
  const cameras = (await ask("cameras")).cameras.filter(({ status }) => status !== "no-source");
  byId("no-cameras").hidden = cameras.length > 0;
  for (const [name, card] of cards) {
    if (!cameras.some((camera) => camera.name === name) && cards.delete(name)) card.node.remove();
  }
  await Promise.all(cameras.map((camera) => {
    if (!cards.has(camera.name)) cards.set(camera.name, new Card(camera.name));
    return cards.get(camera.name).update(camera);
  }));
}

export async function watch() {
  for (;;) {
    const wanted = !byId("live").hidden && !document.hidden && byId("key-form").hidden;
    const failure = wanted ? await refresh().then(() => "", (error) => error.message) : "";
    say(byId("live-error"), failure);
    byId("cameras").hidden = Boolean(failure); // an old picture must not pass for a live one
    await pause(failure || cards.size === 0 ? 5 * EVERY_MS : EVERY_MS);
  }
}
