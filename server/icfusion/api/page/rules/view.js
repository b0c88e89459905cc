// Drawing a camera's rules on its picture.

import { button, fill, focusOn, h, keepingFocus, keyed, notice, say } from "../dom.js";
import { handle, pointOf } from "../handles.js";
import { cameraSection } from "../live/heading.js";
import { modeSwitcher } from "../live/monitor.js";
import { site, whyNoEdits } from "../site.js";
import { Stage } from "../stage.js";
import { plain, settingsFault } from "../words.js";
import { Draft } from "./draft.js";
import { KINDS, newRule } from "./kinds.js";
import { optionsForm } from "./options.js";
import { Picture } from "./picture.js";
import { shapesOf } from "./shapes.js";

const HOW_TO_EDIT = "Drag the shape or its points, or move them with the arrow keys and Shift. " +
  "A small dot adds a point, and Delete removes one.";

/** By camera. A draft outlasts a visit to another view. */
const drafts = new Map();
addEventListener("beforeunload", (event) => [...drafts.values()].some((draft) => draft.isChanged) && event.preventDefault());

export function rulesView(route) {
  const { name, signal } = route;
  const draft = drafts.get(name) ?? new Draft(name);
  drafts.set(name, draft);
  let chosen = -1;
  /** The kind and the points so far of the rule that is being drawn. */
  let sketch = null;
  let isSaving = false;

  const stage = new Stage();
  const { layer } = stage;
  const picture = new Picture(route, stage, () => drawOutlines());
  const undo = draft.controls(signal);
  const list = h("ul.rules");
  const form = h("form.card.stack", { onsubmit: (event) => event.preventDefault() });
  const hint = h("div.row.hint");
  const state = h("span.faint", { role: "status", id: "state" });
  const error = notice();
  const conflict = h("div.notice.poor", { role: "alert" });
  const saveButton = button("Save", save, "primary");

  const edit = (change, gesture) => draft.set(draft.value.with(chosen, { ...draft.value[chosen], ...change }), gesture);

  function choose(index) {
    chosen = index;
    sketch = null;
    render();
  }

  function startSketch(kind) {
    chosen = -1;
    sketch = { kind, points: [] };
    render();
    focusOn(hint, "finish");
    stage.node.scrollIntoView({ block: "nearest" });
  }

  function finishSketch() {
    const { kind, points } = sketch;
    if (points.length > 0 && points.length < KINDS[kind].fewestPoints) return;
    [sketch, chosen] = [null, draft.value.length];
    draft.set([...draft.value, newRule(kind, points.length ? points : KINDS[kind].readyMade, draft.value)]);
    focusOn(layer, "whole");
  }

  layer.onpointerdown = (press) => {
    if (press.button !== 0) return;
    if (!sketch) return choose(-1);
    press.preventDefault();
    sketch.points.push(pointOf(press, layer));
    if (sketch.kind === "lines" && sketch.points.length === KINDS.lines.fewestPoints) finishSketch();
    else render();
  };
  addEventListener("keydown", ({ key }) => void (key === "Escape" && sketch && choose(-1)), { signal });

  function drawOutlines() {
    const rules = draft.value.map((rule, index) => ({ ...rule, text: rule.name, isActive: index === chosen }));
    stage.draw(picture.boxes, sketch?.points.length ? [...rules, { ...sketch, text: "" }] : rules);
  }

  function sketchHandles() {
    return sketch.points.map((point, n) => handle(layer, {
      key: `sketch ${n}`, label: "Finish the shape", point, kind: sketch.kind, onMove() {}, onPress: finishSketch,
    }));
  }

  function hintOfSketch() {
    const { kind, points } = sketch;
    const finish = keyed("finish", button(points.length ? "Finish" : "Take a ready shape", finishSketch, "small"));
    finish.ariaDisabled = points.length > 0 && points.length < KINDS[kind].fewestPoints;
    const words = kind === "lines" ? "Click the two ends of the line." : "Click each corner in turn, and then the first one again.";
    return [h("b", words), finish, button("Cancel", () => choose(-1), "small")];
  }

  /** A phone has no Delete key. The button leaves the focus on the point that it is about. */
  function hintOfRule() {
    function onpointerdown(press) {
      press.preventDefault();
      document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "Delete" }));
    }
    return [h("button.small.for-point", { tabIndex: -1, onpointerdown }, "Remove this point"), h("p.faint", HOW_TO_EDIT)];
  }

  function formOf(rule) {
    const setOption = (key, value) => {
      const options = Object.entries({ ...draft.value[chosen].options, [key]: value }).filter(([, each]) => each !== undefined);
      edit({ options: Object.fromEntries(options) }, `form ${chosen} ${key}`);
    };
    const rename = (name) => edit({ name }, `form ${chosen} name`);
    const labels = draft.table.classes ?? site.model?.labels ?? [];
    function remove() {
      const rest = draft.value.toSpliced(chosen, 1);
      chosen = -1;
      draft.set(rest);
      undo.nodes[0].focus();
    }
    const fields = optionsForm(rule, { labels, timeZone: draft.table.time_zone ?? draft.timeZone, rename, setOption });
    return [...fields, button(`Delete this ${KINDS[rule.kind].noun}`, remove, "danger")];
  }

  function render(gesture) {
    const rule = draft.value[chosen];
    drawOutlines();
    layer.classList.toggle("sketching", Boolean(sketch));
    keepingFocus(layer, () => fill(layer, sketch
      ? sketchHandles()
      : shapesOf(layer, draft.value, chosen, { choose, reshape: (points, gesture) => edit({ points }, gesture) })));
    keepingFocus(hint, () => fill(hint, sketch ? hintOfSketch() : rule ? hintOfRule() : h("p.faint", "Click a rule to change it.")));
    keepingFocus(list, () => fill(list, draft.value.map(({ kind, name }, index) => h(`li.${kind}`,
      keyed(`rule ${index}`, h("button", { ariaPressed: index === chosen, onclick: () => choose(index) }, name, h("small", KINDS[kind].noun)))))));
    form.hidden = !rule;
    if (!String(gesture).startsWith("form ")) keepingFocus(form, () => fill(form, rule && formOf(rule)));
    undo.update();
    saveButton.ariaDisabled = isSaving || !draft.isChanged;
    if (!isSaving && (draft.isChanged || state.textContent === "Not saved")) say(state, draft.isChanged ? "Not saved" : "");
  }

  function tellOfConflict(clashes) {
    const discard = button("Discard my changes", () => {
      draft.discard();
      fill(conflict);
    });
    fill(conflict,
      h("p", "Nothing was saved, since someone else has changed this camera. The picture now has their changes and yours. ",
        clashes.length ? `You both changed ${clashes.join(", ")}, and saving again replaces theirs.` : "Look it over, and save again."),
      h("div.row", discard));
  }

  async function save() {
    if (isSaving || !draft.isChanged || !form.reportValidity()) return;
    if (say(error, whyNoEdits() || draft.fault).textContent) return;
    isSaving = true;
    fill(conflict);
    say(state, "Saving…");
    try {
      await draft.save();
      say(state, "Saved, and in effect");
    } catch ({ message, status }) {
      if (status === 412) await draft.load().then(tellOfConflict, (failure) => say(error, plain(failure.message)));
      else say(error, settingsFault(message));
    }
    isSaving = false;
    render();
  }

  const adders = Object.entries(KINDS).map(([kind, { noun }]) =>
    h(`button.adder.${kind}`, { ariaLabel: `Add a ${noun}`, onclick: () => startSketch(kind) }, `+ ${noun}`));
  const editor = h("div.with-side", { inert: !draft.table },
    h("div.stack", picture.offer, h("div.large", stage.node), hint),
    h("div.stack",
      h("div.card.stack", h("div.row", undo.nodes, h("div.tools", saveButton)), state, conflict, error),
      h("div.card.stack", h("div.halves", adders), list),
      form));
  const obstacle = say(notice("poor"), whyNoEdits());

  draft.onChange = render;
  render();
  // A draft with changes keeps its version, so that saving it tells of any conflict.
  if (!draft.isChanged) draft.load().then(() => (editor.inert = false), ({ message }) => say(obstacle, plain(message)));
  return cameraSection(route, "rules", { status: picture.status, tools: modeSwitcher(() => picture.repaint()), body: [obstacle, editor] });
}
