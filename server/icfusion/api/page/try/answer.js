// What was found in a pair: on both frames, as a table, and as a request to copy.

import { key } from "../api.js";
import { chip, fill, h, plural, say } from "../dom.js";
import { boxesOf } from "../paint.js";
import { Stage, coloured } from "../stage.js";
import { SENSORS, SENSOR_NAMES, plain } from "../words.js";
import { curl, pathsOf, python } from "./snippets.js";

export const LEAST_THRESHOLD = 0.01;

const heat = (hit) => (hit.peak_celsius === undefined ? "" : ` ${hit.peak_celsius.toFixed(1)} °C`);
const tagOf = (hit) => `${hit.label} ${hit.score.toFixed(2)}${heat(hit)}`;

function slider(text, hint, properties) {
  const input = h("input", { type: "range", ...properties });
  const output = h("output");
  return { input, output, node: h("label", { htmlFor: properties.id }, text, output, input, h("small", hint)) };
}

function snippet(title, code) {
  async function onclick() {
    getSelection().selectAllChildren(code); // plain HTTP has no clipboard, but the user's keys work
    await navigator.clipboard?.writeText(code.textContent);
  }
  return [h("h2.spread", title, h("button.small", { onclick, ariaLabel: `Copy the ${title} code` }, "Copy")), code];
}

export class Answer {
  #stages = { rgb: new Stage(), ir: new Stage() };
  #captions = { rgb: h("figcaption"), ir: h("figcaption") };
  #blend = slider("Blend thermal over RGB", "Doubled outlines mean that the frames are not aligned.",
    { id: "blend", min: 0, max: 100, step: 5, value: 0, oninput: () => this.#showBlend() });
  #threshold = slider("Threshold", "The least score that is shown.",
    { id: "threshold", min: LEAST_THRESHOLD, max: 1, step: 0.01, oninput: ({ target }) => this.filter(target.valueAsNumber) });
  #count = h("h2", { id: "count", role: "status" });
  #warnings = h("p.notice.poor");
  #rows = h("tbody", { id: "detections" });
  #timings = h("p.faint", { id: "timings" });
  #curl = h("pre", { id: "curl" });
  #python = h("pre", { id: "python" });
  #where = h("p.faint");
  #request = null;
  #result = null;

  node = h("div.stack", { id: "answer", hidden: true },
    h("div.pair", SENSORS.map((sensor) => h("figure", { id: `${sensor}-stage` }, this.#stages[sensor].node, this.#captions[sensor]))),
    h("div.card.columns", this.#blend.node, this.#threshold.node),
    h("div.columns",
      h("div.card.stack", this.#count, this.#warnings,
        h("table", h("thead", h("tr", ["Label", "Score", "Box"].map((text) => h("th", text)))), this.#rows),
        this.#timings),
      h("div.card.stack", snippet("curl", this.#curl), snippet("Python", this.#python), this.#where)));

  /** `request` has the files' `names` and the `options`. */
  show({ result, pictures }, request, threshold) {
    [this.#result, this.#request] = [result, request];
    for (const sensor of SENSORS) {
      const size = result.sensors[sensor];
      const overlay = sensor === "rgb" && pictures.overlay;
      this.#stages[sensor].show({ picture: pictures[sensor], alt: `${SENSOR_NAMES[sensor]} frame`, size, overlay });
      this.#stages[sensor].note(pictures[sensor] ? "" : "No picture");
      fill(this.#captions[sensor], SENSOR_NAMES[sensor], size.width > 0 && ` ${size.width} × ${size.height}`, chip(size.status));
    }
    this.#blend.input.disabled = !pictures.overlay;
    this.#threshold.input.value = threshold;
    say(this.#warnings, result.warnings.map(plain).join("\n"));
    const timings = Object.entries(result.timing_ms).map(([stage, ms]) => `${stage} ${ms.toFixed(1)} ms`);
    say(this.#timings, [...timings, `alignment: ${result.alignment}`].join(" · "));
    this.node.hidden = false;
    this.#showBlend();
    this.filter(threshold);
  }

  filter(threshold) {
    this.threshold = threshold;
    const detections = this.#result.detections.filter((hit) => hit.score >= threshold);
    for (const sensor of SENSORS) this.#stages[sensor].draw(boxesOf({ ...this.#result, detections }, sensor, tagOf));
    this.#threshold.output.value = threshold.toFixed(2);
    say(this.#count, plural(detections.length, "detection"));
    fill(this.#rows, detections.map((hit) => {
      const cells = [hit.label + heat(hit), hit.score.toFixed(2), hit.box.map(Math.round).join(", ")];
      return coloured(h("tr", cells.map((text) => h("td", text))), hit.class_id);
    }));

    const paths = pathsOf(this.#request.names);
    const request = [paths, { ...this.#request.options, threshold }, Boolean(key.get())];
    say(this.#curl, curl(...request));
    say(this.#python, python(...request));
    say(this.#where, `Run either in the folder that holds ${Object.values(paths).join(" and ")}.`);
  }

  #showBlend() {
    this.#stages.rgb.blend(this.#blend.input.value / 100);
    this.#blend.output.value = `${this.#blend.input.value}%`;
  }
}
