// "Try a pair": files in, boxes on both frames.

import { ask, key } from "./api.js";
import { byId, element, say } from "./dom.js";
import { curl, python } from "./snippets.js";
import { Stage, coloured } from "./stage.js";

const SENSORS = ["rgb", "ir"];
const THERMAL_NAME = /(^|[^a-z])(ir|infrared|thermal|lwir)([^a-z]|$)/i;

const stages = SENSORS.map((sensor) => new Stage(byId(`${sensor}-stage`), sensor));
const drops = [...document.querySelectorAll(".drop")];
const prompts = drops.map((drop) => drop.lastElementChild.textContent);
let files = {};
let result = null;
let latest = 0;

const chosen = () => SENSORS.filter((sensor) => files[sensor]).map((sensor) => [sensor, files[sensor]]);

function options() {
  const given = { camera: byId("camera").value, align: byId("stretch").checked && "stretch" };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value));
}

async function detect(next = files) {
  files = next;
  drops.forEach((drop, n) => (drop.lastElementChild.textContent = files[SENSORS[n]]?.name ?? prompts[n]));
  const number = ++latest;
  const body = new FormData();
  chosen().forEach(([sensor, file]) => body.append(sensor, file));
  // Faint boxes come too, so that the slider needs no new request.
  const query = new URLSearchParams({ ...options(), threshold: byId("threshold").min });
  const view = chosen().length
    ? await ask(`view?${query}`, { method: "POST", body }).catch((error) => ({ error }))
    : {};
  if (number !== latest) return;

  result = view.result;
  say(byId("error"), view.error?.message ?? "");
  byId("hint").hidden = chosen().length > 0;
  byId("answer").hidden = !result;
  if (result) show(view.pictures);
}

function show(pictures) {
  stages[0].show(result.sensors.rgb, pictures.rgb, pictures.overlay);
  stages[1].show(result.sensors.ir, pictures.ir);
  byId("blend").disabled = !pictures.overlay;
  byId("warnings").replaceChildren(...result.warnings.map((text) => element("li", "", text)));
  const timings = Object.entries(result.timing_ms).map(([stage, ms]) => `${stage} ${ms.toFixed(1)} ms`);
  byId("timings").textContent = [...timings, `alignment: ${result.alignment}`].join(" · ");
  blend();
  filter();
}

function blend() {
  stages[0].overlay.style.opacity = byId("blend").value / 100;
  byId("blend-value").value = `${byId("blend").value}%`;
}

function filter() {
  const threshold = byId("threshold").valueAsNumber;
  const hits = result.detections.filter((hit) => hit.score >= threshold);
  const heat = (hit) => (hit.peak_celsius === undefined ? "" : ` ${hit.peak_celsius.toFixed(1)} °C`);
  stages.forEach((stage) => stage.mark(hits, (hit) => `${hit.label} ${hit.score.toFixed(2)}${heat(hit)}`));
  byId("threshold-value").value = threshold.toFixed(2);
  say(byId("count"), `${hits.length} detection${hits.length === 1 ? "" : "s"}`);
  byId("detections").replaceChildren(...hits.map((hit) => {
    const cells = [hit.label + heat(hit), hit.score.toFixed(2), hit.box.map(Math.round).join(", ")];
    return coloured(element("tr", "", ...cells.map((text) => element("td", "", text))), hit);
  }));

  const names = Object.fromEntries(chosen().map(([sensor, file]) => [sensor, file.name]));
  const request = [names, { ...options(), threshold }, Boolean(key.get())];
  byId("curl").textContent = curl(...request);
  byId("python").textContent = python(...request);
}

async function takeSample() {
  const fetched = async (name) => new File([await (await fetch(`page/${name}`)).blob()], name);
  await detect({ rgb: await fetched("samples/rgb.jpg"), ir: await fetched("samples/ir.png") });
}

function takeDrop(event) {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const [first, second] = event.dataTransfer.files;
  if (!first) return;
  location.hash = "try";
  const guess = THERMAL_NAME.test(first.name) ? "ir" : "rgb";
  if (second) return detect(guess === "ir" ? { rgb: second, ir: first } : { rgb: first, ir: second });
  detect({ ...files, [event.target.closest?.(".drop")?.dataset.sensor ?? guess]: first });
}

async function copy(button) {
  const code = byId(button.dataset.copies);
  getSelection().selectAllChildren(code); // plain HTTP has no clipboard, but the user's keys work
  await navigator.clipboard?.writeText(code.textContent);
}

export function offer(model, cameras) {
  byId("threshold").value = model.threshold;
  byId("camera-choice").hidden = cameras.length === 0;
  byId("camera").length = 1;
  byId("camera").append(...cameras.map(({ name }) => new Option(name, name)));
  detect();
}

for (const sensor of SENSORS) {
  byId(`${sensor}-file`).addEventListener("change", ({ target }) => {
    detect({ ...files, [sensor]: target.files[0] });
    target.value = ""; // so that the same file may be chosen again
  });
}
byId("sample").addEventListener("click", takeSample);
byId("swap").addEventListener("click", () => detect({ rgb: files.ir, ir: files.rgb }));
byId("clear").addEventListener("click", () => detect({}));
byId("camera").addEventListener("change", () => detect());
byId("stretch").addEventListener("change", () => detect());
byId("blend").addEventListener("input", blend);
byId("threshold").addEventListener("input", filter);
document.querySelectorAll("[data-copies]").forEach((button) => button.addEventListener("click", () => copy(button)));
addEventListener("drop", takeDrop);
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
