// The form beside the picture: one rule's name and options.

import { field, h, keyed } from "../dom.js";
import { KINDS } from "./kinds.js";

const SIZE_DEFAULTS = { min_size: [0, 0], max_size: [1, 1] };

/** As the server tells them: across a line that is more upright than level, left and right. */
function directionsOf(points) {
  const [[x1, y1], [x2, y2]] = [points[0], points.at(-1)];
  return Math.abs(y2 - y1) >= Math.abs(x2 - x1) ? ["left", "right"] : ["up", "down"];
}

/** `rename(name)` and `setOption(key, value)` tell of edits. An undefined value is the default. */
export function optionsForm({ kind, name, points, options }, { labels, timeZone, rename, setOption }) {
  const input = (key, properties, read) =>
    keyed(key, h("input", { ...properties, oninput: ({ target }) => setOption(key, target.value === "" ? undefined : read(target)) }));
  const number = (key, text, placeholder, limits = { min: 0 }) =>
    field(text, input(key, { type: "number", step: "any", value: options[key] ?? "", placeholder, ...limits }, (box) => box.valueAsNumber));

  function classes() {
    const boxes = labels.map((value) => keyed(`class ${value}`, h("input", { type: "checkbox", value, checked: options.classes?.includes(value) })));
    function oninput() {
      const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
      setOption("classes", chosen.length ? chosen : undefined);
    }
    return h("fieldset.field", { oninput }, h("legend", "Only for"),
      h("div.row.wide", boxes.map((box) => h("label.inline", box, box.value))),
      h("small", kind === "heat" ? "With none ticked, it reads the area itself." : "With none ticked, it is for all."));
  }

  function direction() {
    const ways = new Set([...directionsOf(points), options.direction].filter(Boolean));
    return field("Direction", keyed("direction", h("select", { oninput: ({ target }) => setOption("direction", target.value || undefined) },
      new Option("both ways", ""), [...ways].map((way) => new Option(`only ${way}`, way, false, way === options.direction)))));
  }

  function size(key, text) {
    const boxes = ["width", "height"].map((side, n) => keyed(`${key} ${side}`, h("input", {
      type: "number", step: "any", min: 0, max: 100, placeholder: 100 * SIZE_DEFAULTS[key][n],
      value: options[key] ? Number((100 * options[key][n]).toFixed(2)) : "",
    })));
    function oninput() {
      const sides = boxes.map((box, n) => (box.value === "" ? SIZE_DEFAULTS[key][n] : Number((box.value / 100).toFixed(4))));
      setOption(key, boxes.some((box) => box.value) ? sides : undefined);
    }
    return h("div.halves", { oninput }, field(`${text} width, %`, boxes[0]), field(`${text} height, %`, boxes[1]));
  }

  const periods = (box) => box.value.split(";").map((period) => period.trim()).filter(Boolean);
  const schedule = input("schedule", { value: [options.schedule ?? []].flat().join("; "), placeholder: "always" }, periods);
  const countStill = keyed("count_still", h("input", {
    type: "checkbox", checked: options.count_still, oninput: () => setOption("count_still", countStill.checked || undefined),
  }));
  const ownFields = {
    zones: () => [number("dwell_s", "Alarm again after a stay, in seconds", "never"), h("label.inline", countStill, "Count what has never moved")],
    lines: () => [direction()],
    masks: () => [],
    heat: () => [h("div.halves", number("above_celsius", "Above, °C", "", { required: true }), number("for_s", "For, in seconds", "2"))],
  };
  const isFiltered = ["min_score", "cooldown_s", "min_size", "max_size"].some((key) => key in options);
  return [
    h("p.faint", KINDS[kind].about),
    field("Name", keyed("name", h("input", { value: name, maxLength: 200, oninput: ({ target }) => rename(target.value.trim()) }))),
    classes(),
    ...ownFields[kind](),
    kind !== "masks" && field("Schedule", schedule, `Such as "mon-fri 18:00-07:00; sat,sun", in ${timeZone} time.`),
    kind !== "masks" && h("details", { open: isFiltered }, h("summary", "Score, size and cool-down"), h("div.stack",
      h("div.halves", number("min_score", "Least score", "0", { min: 0, max: 1 }), number("cooldown_s", "Cool-down, s", "0")),
      size("min_size", "Least"), size("max_size", "Most"))),
  ];
}
