// "Try a pair": files in, boxes out. It keeps its files while another view is shown.

import { ask, settingsPath } from "../api.js";
import { button, fill, h, say } from "../dom.js";
import { paletteChoice } from "../palettes.js";
import { follow, site } from "../site.js";
import { SENSORS, SENSOR_NAMES } from "../words.js";
import { Answer, LEAST_THRESHOLD } from "./answer.js";
import { acceptDrops } from "./drops.js";
import { explain } from "./refusals.js";

const PROMPTS = { rgb: "Drop a file, or choose one", ir: "8 or 16 bits, or false colour" };
const SAMPLES = { rgb: "samples/rgb.jpg", ir: "samples/ir.png" };

let files = {};
let running = new AbortController();
let usualThreshold = null;

const answer = new Answer();
const slots = Object.fromEntries(SENSORS.map((sensor) => [sensor, slot(sensor)]));
const onchange = () => detect();
const camera = h("select", { id: "camera", onchange });
const cameraChoice = h("label.inline", "Camera", camera);
const palette = paletteChoice({ id: "palette", onchange });
const stretch = h("input", { id: "stretch", type: "checkbox", onchange });
const refusal = h("div.notice.bad", { id: "error", role: "alert" });
const progress = h("p.empty", { id: "hint", role: "status" });

const swap = () => detect({ rgb: files.ir, ir: files.rgb });
const MENDS = {
  swap: ["Swap the frames", swap],
  stretch: ["They show the same view", () => stretch.click()],
  brightness: ["Take brighter as hotter", () => {
    palette.value = "white-hot";
    detect();
  }],
  retry: ["Try again", () => detect()],
  rgb: ["Choose another file", () => slots.rgb.input.click()],
  ir: ["Choose another file", () => slots.ir.input.click()],
};

function slot(sensor) {
  const name = h("span.faint");
  const input = h("input", { id: `${sensor}-file`, type: "file", onchange() {
    detect({ ...files, [sensor]: input.files[0] });
    input.value = ""; // so that the same file may be chosen again
  } });
  const remove = button("Remove", () => detect({ ...files, [sensor]: null }), "small");
  remove.ariaLabel = `Remove the ${SENSOR_NAMES[sensor]} frame`;
  const node = h("div.drop", { id: `${sensor}-drop` }, h("label", input, h("strong", `${SENSOR_NAMES[sensor]} frame`), name), remove);
  return { node, input, name, remove };
}

function refuse(text, mends = []) {
  fill(refusal, h("p", text), mends.length > 0 && h("div.row", mends.map((mend) => button(...mend))));
}

/** Whatever was shown or asked for belongs to other files or options. */
function startAfresh(saying) {
  running.abort();
  running = new AbortController();
  answer.node.hidden = true;
  fill(refusal);
  say(progress, saying);
  return running.signal;
}

async function detect(next = files) {
  files = next;
  for (const sensor of SENSORS) {
    say(slots[sensor].name, files[sensor]?.name ?? PROMPTS[sensor]);
    slots[sensor].remove.hidden = !files[sensor];
  }
  const chosen = SENSORS.filter((sensor) => files[sensor]);
  if (chosen.length === 0) return startAfresh("Drop an RGB and a thermal frame of one scene here, or take the sample.");

  const signal = startAfresh("Detecting…");
  const given = { camera: camera.value, palette: palette.value, align: stretch.checked && "stretch" };
  const options = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
  try {
    const profile = options.camera ? await ask(settingsPath(options.camera), { signal }) : {};
    const usual = profile.threshold ?? (await ask("model", { signal })).threshold;
    const body = new FormData();
    chosen.forEach((sensor) => body.append(sensor, files[sensor]));
    // Faint boxes come too, so that the slider needs no new request.
    const query = new URLSearchParams({ ...options, threshold: Math.min(usual, LEAST_THRESHOLD) });
    const view = await ask(`view?${query}`, { method: "POST", body, signal });
    const names = Object.fromEntries(chosen.map((sensor) => [sensor, files[sensor].name]));
    answer.show(view, { names, options }, usual === usualThreshold ? answer.threshold : usual);
    usualThreshold = usual;
  } catch (error) {
    if (signal.aborted) return;
    const { text, mends } = explain(error, files);
    refuse(text, mends.map((mend) => MENDS[mend]));
  }
  say(progress, "");
}

async function takeSample() {
  const signal = startAfresh("Fetching the sample…");
  const fetched = async (name) => new File([await ask(`page/${name}`, { read: "blob", signal })], name);
  try {
    detect({ rgb: await fetched(SAMPLES.rgb), ir: await fetched(SAMPLES.ir) });
  } catch (error) {
    if (signal.aborted) return;
    say(progress, "");
    refuse(`The sample could not be fetched. ${error.message}`, [["Try again", takeSample]]);
  }
}

function offerCameras() {
  const names = ["", ...site.report.cameras.map(({ name }) => name)];
  cameraChoice.hidden = names.length === 1;
  if (JSON.stringify(names) === JSON.stringify([...camera.options].map(({ value }) => value))) return;
  const chosen = camera.value;
  fill(camera, names.map((name) => new Option(name || "no profile", name, false, name === chosen)));
  if (camera.value !== chosen) detect();
}

const node = h("section.stack.narrow", { id: "try" },
  h("div.title", h("h1", "Try a pair"), h("div.tools",
    h("button.primary", { id: "sample", onclick: takeSample }, "Use the synthetic sample"),
    h("button", { id: "swap", onclick: swap }, "Swap"),
    h("button", { id: "clear", onclick: () => detect({}) }, "Clear"))),
  h("div.pair", slots.rgb.node, slots.ir.node),
  h("div.row.wide", cameraChoice, h("label.inline", "Palette", palette),
    h("label.inline", stretch, "Frames of different shapes show the same view")),
  refusal, progress, answer.node);

acceptDrops((dropped) => detect({ ...files, ...dropped }), refuse);
detect();

export function tryView({ signal }) {
  follow(offerCameras, signal);
  return node;
}
