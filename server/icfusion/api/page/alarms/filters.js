// Which alarms are shown. The choice is in the page's address, so that it can be kept as a link.

import { field, h, keyed } from "../dom.js";
import { site } from "../site.js";
import { FAILURES } from "./wording.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const RULES = ["enter", "dwell", "cross", "hot"];

/** The first of each is the default. */
const KINDS = new Map([
  ["alarms", { text: "All alarms", types: [...RULES, ...FAILURES] }],
  ["enter", { text: "Entries", types: ["enter"] }],
  ["dwell", { text: "Long stays", types: ["dwell"] }],
  ["cross", { text: "Crossings", types: ["cross"] }],
  ["hot", { text: "Heat", types: ["hot"] }],
  ["health", { text: "Cameras' health", types: [...FAILURES, "up"] }],
  ["all", { text: "Endings too", types: [] }],
]);
const PERIODS = new Map([
  ["day", { text: "Last day", steps: 48, step: 30 * MINUTE }],
  ["hour", { text: "Last hour", steps: 60, step: MINUTE }],
  ["week", { text: "Last 7 days", steps: 56, step: 3 * HOUR }],
  ["month", { text: "Last 30 days", steps: 60, step: 12 * HOUR }],
  ["year", { text: "Last year", steps: 53, step: 7 * DAY }],
]);

const chosenOf = (choices, key) => choices.get(key) ?? choices.values().next().value;

/** The API's filters for a `choice`, but for its times. */
export function filtersOf(choice) {
  const named = ["camera", "zone", "label"].filter((key) => choice.get(key)).map((key) => [key, choice.get(key)]);
  return new URLSearchParams([...named, ...chosenOf(KINDS, choice.get("kind")).types.map((type) => ["type", type])]);
}

/** In Unix seconds, with steps that begin at round times of the local clock. */
export function periodOf(choice) {
  const { steps, step } = chosenOf(PERIODS, choice.get("period"));
  const offset = new Date().getTimezoneOffset() * MINUTE;
  const until = (Math.floor((site.now() - offset) / step) + 1) * step + offset;
  return { since: until - steps * step, until, step_s: step };
}

export function filterControls(choice, onChoice) {
  const { cameras } = site.report;
  const named = (all, names, key) => [["", all], ...[...new Set([...names, choice.get(key)])].filter(Boolean).map((name) => [name, name])];
  const texts = (choices) => [...choices].map(([value, { text }]) => [value, text]);
  const select = (text, key, options) => field(text, keyed(key, h("select", { onchange: ({ target }) => onChoice(key, target.value) },
    options.map(([value, words]) => new Option(words, value, false, value === choice.get(key))))));
  return [
    select("Camera", "camera", named("All cameras", cameras.map(({ name }) => name), "camera")),
    select("Rule", "zone", named("All rules", cameras.flatMap(({ zones, lines, heat }) => [zones, lines, heat].flatMap(Object.keys)), "zone")),
    select("Object", "label", named("All objects", site.model?.labels ?? [], "label")),
    select("Kind", "kind", texts(KINDS)),
    select("Period", "period", texts(PERIODS)),
  ];
}
