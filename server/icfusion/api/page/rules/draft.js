// A camera's rules while they are edited, and their way to the server and back.
// A rule is { kind, name, points, options }, where kind is its table in the cameras file.

import { call, settingsPath } from "../api.js";
import { cornersOf } from "../geometry.js";
import { RULE_KINDS } from "../live/facts.js";
import { Undoable } from "../undo.js";

const WHOLE_FRAME = cornersOf([0, 0, 1, 1]);

const keyOf = ({ kind, name }) => `${kind}.${name}`;
const contentOf = (rule) => rule && JSON.stringify([rule.points, Object.entries(rule.options).sort()]);
const namesake = (rule, rules) => rules.find((other) => keyOf(other) === keyOf(rule));

function rulesIn(table) {
  return RULE_KINDS.flatMap((kind) => Object.entries(table[kind] ?? {}).map(([name, given]) => {
    const { points = WHOLE_FRAME, ...options } = Array.isArray(given) ? { points: given } : given;
    return { kind, name, points, options };
  }));
}

/** Those that were added, changed or removed, each once. */
function changed(before, after) {
  const differing = [...after, ...before].filter((rule) => contentOf(namesake(rule, before)) !== contentOf(namesake(rule, after)));
  return differing.filter((rule) => namesake(rule, differing) === rule);
}

/** `mine` with the changes from `base` to `theirs`, but for rules that both have changed. */
function merged(base, mine, theirs) {
  const own = changed(base, mine);
  const kept = mine.map((rule) => (namesake(rule, own) ? rule : namesake(rule, theirs)));
  return [...kept.filter(Boolean), ...theirs.filter((rule) => !namesake(rule, mine) && !namesake(rule, own))];
}

/** In a merge patch, null removes a rule or an option. */
function asPatch(old, rule) {
  if (!rule) return null;
  if (Object.keys(rule.options).length === 0) return rule.points;
  const removed = Object.keys(old?.options ?? {}).map((option) => [option, null]);
  return { points: rule.points, ...Object.fromEntries(removed), ...rule.options };
}

export class Draft extends Undoable {
  /** The camera's table, as the server last gave it. */
  table = null;
  #saved = [];
  #version = null;
  /** For a camera that has none yet, when a rule first gets a schedule. */
  timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

  constructor(camera) {
    super([]);
    this.camera = camera;
  }

  get isChanged() {
    return changed(this.#saved, this.value).length > 0 || this.value.length !== this.#saved.length;
  }

  /** What the server could not tell us: rules of one name would be one key to it. */
  get fault() {
    if (this.value.some(({ name }) => !name)) return "Each rule needs a name.";
    const twin = this.value.find((rule) => namesake(rule, this.value) !== rule);
    return twin ? `Two rules are named ${twin.name}.` : "";
  }

  discard() {
    this.set(this.#saved);
  }

  /** Takes in what others have saved. Gives the names of the rules that they and we both changed. */
  async load() {
    return this.#take(await call(settingsPath(this.camera)), this.#saved);
  }

  /** Fails with a 412 if someone else has saved since. */
  async save() {
    const sent = this.value;
    const byKind = Object.groupBy(changed(this.#saved, sent), ({ kind }) => kind);
    const json = Object.fromEntries(Object.entries(byKind).map(([kind, rules]) => [kind,
      Object.fromEntries(rules.map((rule) => [rule.name, asPatch(namesake(rule, this.#saved), namesake(rule, sent))]))]));
    if (!this.table.time_zone && sent.some(({ options }) => options.schedule)) json.time_zone = this.timeZone;
    this.#take(await call(settingsPath(this.camera), { method: "PATCH", json, headers: { "If-Match": this.#version } }), sent);
  }

  #take({ content, headers }, base) {
    const theirs = rulesIn(content);
    const own = changed(base, this.value);
    const clashes = changed(base, theirs).filter((rule) => namesake(rule, own) && namesake(rule, changed(theirs, this.value)));
    [this.table, this.#saved, this.#version] = [content, theirs, headers.get("ETag")];
    this.rewrite((mine) => merged(base, mine, theirs)); // or Undo would take back others' work
    return clashes.map(({ name }) => name);
  }
}
