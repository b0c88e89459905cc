// One alarm, at a link of its own.

import { ask } from "../api.js";
import { fill, h, linkTo } from "../dom.js";
import { alarmVerdict } from "../review/verdict.js";
import { Stage, placeBox } from "../stage.js";
import { plain } from "../words.js";
import { evidenceOf } from "./evidence.js";
import { headline, when } from "./wording.js";

/** Each half on a stage of its own, so that a phone shows one above the other. */
async function halves(alarm, signal) {
  const { jpeg, boxes } = await evidenceOf(alarm, signal);
  const picture = URL.createObjectURL(jpeg);
  signal.addEventListener("abort", () => URL.revokeObjectURL(picture));
  const { width, height } = await createImageBitmap(jpeg);
  return h("div.pair", ["RGB frame", "Thermal frame"].map((alt, n) => {
    const stage = new Stage();
    stage.node.classList.add(n ? "right-half" : "left-half");
    stage.show({ picture, alt, size: { width: width / 2, height } });
    fill(stage.layer, boxes[n] && placeBox(h("div.picked"), boxes[n]));
    return stage.node;
  }));
}

function facts({ id, time, camera, zone, label, track_id, score }) {
  const rows = {
    "Time": when(time),
    "Camera": h("a", { href: linkTo("live", camera) }, camera),
    "Rule": zone && h("a", { href: linkTo("rules", camera) }, zone),
    "Object": label && `${label} #${track_id}`,
    "Score": score?.toFixed(2),
    "Link": h("a", { href: linkTo("alarms", id) }, id),
  };
  return h("dl.card.facts", Object.entries(rows).filter(([, value]) => value).map(([term, value]) => h("div", h("dt", term), h("dd", value))));
}

export function alarmView({ name: id, signal }) {
  const title = (text, tools) => h("div.title", h("h1", h("a.faint", { href: "#alarms" }, "Alarms"), h("span.faint", "/"), text), h("div.tools", tools));
  const node = h("section.stack", title("Loading…"));

  async function load() {
    const alarm = await ask(`events/${/^\d+$/.test(id) ? id : 0}`, { signal });
    const pictures = alarm.picture ? await halves(alarm, signal) : h("p.card.empty", "This alarm has no picture.");
    fill(node, title(headline(alarm), alarmVerdict(alarm, signal, "Correct the boxes")), pictures, facts(alarm));
  }

  load().catch(({ message }) => fill(node, title(id), h("p.notice.bad", { role: "alert" }, plain(message))));
  return node;
}
