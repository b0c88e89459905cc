// Finding where a camera's thermal view lies in its RGB view, and seeing that before it is saved.

import { ask, call, cameraPath, settingsPath } from "../api.js";
import { button, fill, h, notice, plural, say } from "../dom.js";
import { cameraSection } from "../live/heading.js";
import { backdrop } from "../paint.js";
import { repeat, site, whyNoEdits } from "../site.js";
import { Stage } from "../stage.js";
import { SENSORS, SENSOR_NAMES, plain, settingsFault } from "../words.js";
import { Matches } from "./matches.js";

const FEWEST_POINTS = 4;
const SETTLING_MS = 250; // a drag asks for no fit until it pauses
const PATIENCE_MS = 150_000;

function explained(message) {
  const [, reason] = message.match(/cannot align these frames: (.*?)\./) ?? [];
  return reason ? `No sure fit was found: ${reason}. Try again by daylight, or click matching points.` : plain(message);
}

export function calibrateView(route) {
  const { name, signal } = route;
  if (Object.keys(site.camera(name)?.sources ?? {}).length < SENSORS.length) {
    const body = h("div.card.empty", h("h2", "Calibrating here needs an RGB and a thermal source"),
      h("p", "For a camera that posts its frames, use ", h("code", "icfusion calibrate"), "."));
    return cameraSection(route, "calibrate", { body });
  }

  let pictures = null;
  /** The camera's `content` and `headers`, as `GET /settings` last gave them. */
  let saved = null;
  /** What the server has found, until it is saved. */
  let fit = null;
  let fitting = new AbortController();

  const matches = new Matches();
  const undo = matches.controls(signal);
  const blend = new Stage();
  const share = h("input", { type: "range", min: 0, max: 1, step: 0.05, value: 0.5, oninput: showBlend });
  const shown = h("h2");
  const progress = h("p.faint");
  const outcome = h("div", { role: "status", id: "outcome" });
  const trouble = notice("poor");
  const saveButton = button("Save", () => save(fit?.settings), "primary");

  const tell = (tone, ...words) => fill(outcome, words.length > 0 && h(`div.notice.${tone}`, words));

  function showBlend() {
    if (pictures) backdrop(blend, { ...pictures, ir_onto_rgb: fit?.ir_onto_rgb ?? pictures.ir_onto_rgb }, "blend");
    blend.blend(share.value);
    say(shown, fit ? "With the new fit" : "As it is now");
    saveButton.ariaDisabled = !fit;
  }

  async function takePictures() {
    try {
      saved ??= await call(settingsPath(name), { signal });
      pictures = await ask(`${cameraPath(name)}/still`, { signal });
      matches.show(pictures);
      say(trouble, whyNoEdits());
      showBlend();
    } catch ({ message }) {
      say(trouble, plain(message));
    }
  }

  function forgetFit() {
    fitting.abort();
    fitting = new AbortController();
    fit = null;
    tell();
    showBlend();
    return AbortSignal.any([fitting.signal, signal]);
  }

  async function findFit(json, signal) {
    if (signal.aborted) return;
    try {
      fit = await ask(`${cameraPath(name)}/calibration`, { method: "POST", json, signal, patience: PATIENCE_MS });
      tell("good", `It fits to within about ${Math.max(1, Math.round(fit.error_px))} px. If no outline in the blend is doubled, save it.`);
    } catch ({ message }) {
      if (!signal.aborted) tell("bad", whyNoEdits() || explained(message));
    }
    showBlend();
  }

  function fitAutomatically() {
    const signal = forgetFit();
    tell("plain", "Watching the scene for about ten seconds…");
    findFit({}, signal);
  }

  async function save(json, isUndoing = false) {
    if (!json) return;
    const before = Object.fromEntries(Object.keys(json).map((key) => [key, saved.content[key] ?? null]));
    try {
      saved = await call(settingsPath(name), { method: "PATCH", json, headers: { "If-Match": saved.headers.get("ETag") } });
    } catch ({ message, status }) {
      if (status !== 412) return tell("bad", settingsFault(message));
      saved = await call(settingsPath(name)).catch(() => saved);
      return tell("poor", "Nothing was saved, since someone else has changed this camera. Saving again replaces any calibration of theirs.");
    }
    [pictures, fit] = [fit && { ...pictures, ir_onto_rgb: fit.ir_onto_rgb }, null];
    showBlend();
    if (isUndoing) tell("good", "The calibration is as it was before.");
    else tell("good", "Saved, and in effect.", h("div.row", button("Go back to the old calibration", () => save(before, true), "small")));
  }

  matches.onChange = () => {
    const points = matches.whole;
    const signal = forgetFit();
    matches.render();
    undo.update();
    say(progress, `${plural(points.length, "pair")} of points. ${FEWEST_POINTS} are needed, and 8 follow perspective too.`);
    if (points.length >= FEWEST_POINTS) setTimeout(findFit, SETTLING_MS, { points }, signal);
  };
  matches.onChange();
  repeat(() => pictures || takePictures(), signal);

  const body = [trouble, h("div.with-side",
    h("div.stack",
      h("div.pair", SENSORS.map((sensor) => h("figure", matches.stages[sensor].node, h("figcaption", SENSOR_NAMES[sensor])))),
      h("div.card.stack", { id: "blend" }, h("div.row.wide.spread", shown, h("label.inline", "RGB", share, "Thermal")), h("div.large", blend.node))),
    h("div.stack.beside",
      h("div.card.stack", h("h2", "Automatically"), h("p.faint", "It matches the outlines that both sensors see."),
        button("Fit automatically", fitAutomatically)),
      h("div.card.stack", h("h2", "By matching points"),
        h("p.faint", "Click one spot in both pictures, and do so all over the view. Drag a point, or use the arrow keys."),
        progress, h("div.row", button("Add a pair", () => matches.addReadyPair()), undo.nodes)),
      outcome, saveButton))];
  return cameraSection(route, "calibrate", { tools: button("Take new pictures", takePictures), body });
}
