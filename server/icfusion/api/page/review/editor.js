// Correcting the boxes of one frame.

import { ask, call } from "../api.js";
import { button, confirmed, fill, focusOn, h, keepingFocus, keyed, notice, say } from "../dom.js";
import { when } from "../alarms/wording.js";
import { shifted } from "../geometry.js";
import { drag, pointOf } from "../handles.js";
import { mode, modeSwitcher } from "../live/monitor.js";
import { backdrop } from "../paint.js";
import { site, whyNoEdits } from "../site.js";
import { Stage } from "../stage.js";
import { Undoable } from "../undo.js";
import { plain } from "../words.js";
import { boxesOf, spanning } from "./boxes.js";
import { saveReview, verdictButtons } from "./verdict.js";

const READY_BOX = [0.45, 0.4, 0.55, 0.75];

/** By review. Changes that are not saved outlast a visit to another view. */
const unsaved = new Map();
addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

const title = (text, tools) =>
  h("div.title", h("h1", h("a.faint", { href: "#reviews" }, "Reviews"), h("span.faint", "/"), text), h("div.tools", tools));

function editor(loaded, pictures, signal) {
  let review = unsaved.get(loaded.id)?.review ?? loaded;
  let chosen = -1;
  const marks = new Undoable(review.marks);
  const { labels } = site.model;
  const undo = marks.controls(signal);
  const stage = new Stage();
  const { layer } = stage;
  const list = h("ol.mark-list");
  const state = h("span.faint", { role: "status", id: "state" });
  const error = notice();
  const saveButton = button("Save", save, "primary");
  const deleteButton = button("Delete this review", remove, "danger");

  const edit = (index, change, gesture) => marks.set(marks.value.with(index, { ...marks.value[index], ...change }), gesture);
  const drawn = (corners) => ({ label: labels[0], corners, verdict: "right", track_id: null });

  function choose(index) {
    chosen = index;
    render();
  }

  layer.classList.add("sketching", "matching");
  layer.onpointerdown = (press) => {
    const [start, before] = [pointOf(press, layer), marks.value];
    drag(press, layer, (way, gesture) => {
      const corners = spanning([start, ...shifted([start], way)]);
      if (!corners) return;
      chosen = before.length;
      marks.set([...before, drawn(corners)], gesture);
    });
    choose(-1);
  };

  function addReadyBox() {
    chosen = marks.value.length;
    marks.set([...marks.value, drawn(READY_BOX)]);
    focusOn(layer, "whole");
  }

  function row({ label, verdict, track_id }, n) {
    const number = h("button.small", { ariaLabel: `Box ${n + 1}`, ariaPressed: n === chosen, onclick() {
      choose(n);
      focusOn(layer, "whole");
    } }, n + 1);
    const labelChoice = h("select", { ariaLabel: `Label of box ${n + 1}`, onchange: ({ target }) => edit(n, { label: target.value, verdict: "right" }) },
      [...new Set([...labels, label])].map((each) => new Option(each, each, false, each === label)));
    const actions = track_id === null
      ? button("Remove", () => marks.set(marks.value.toSpliced(n, 1)))
      : verdictButtons(verdict, (given) => edit(n, { verdict: given }), n);
    return h("li", number, keyed(`label ${n}`, labelChoice), actions);
  }

  function render() {
    const isChanged = JSON.stringify(marks.value) !== JSON.stringify(review.marks);
    const reshape = (corners, gesture) => edit(chosen, { corners, verdict: "right" }, gesture);
    keepingFocus(layer, () => fill(layer, boxesOf(layer, marks.value, chosen, { choose, reshape })));
    keepingFocus(list, () => fill(list, marks.value.map(row)));
    undo.update();
    saveButton.ariaDisabled = !isChanged;
    deleteButton.hidden = review.revision === 0;
    say(state, isChanged ? "Not saved" : review.revision ? "Saved" : "");
    if (isChanged) unsaved.set(review.id, { review, marks: marks.value });
    else unsaved.delete(review.id);
  }

  async function save() {
    if (!unsaved.has(review.id)) return;
    try {
      review = await saveReview({ ...review, marks: marks.value });
      say(error, "");
    } catch ({ message, status }) {
      if (status !== 412) return say(error, whyNoEdits() || plain(message));
      review = await ask(`reviews/${review.id}`).catch(() => review);
      marks.set(review.marks);
      say(error, "Nothing was saved, since someone else has reviewed this frame. These are their boxes, and Undo brings yours back.");
    }
    render();
  }

  async function remove() {
    if (!(await confirmed("Delete this review?", "Its frames are no longer kept, or learnt from.", "Delete"))) return;
    try {
      await call(`reviews/${review.id}`, { method: "DELETE", read: "text" });
      unsaved.delete(review.id);
      location.hash = "reviews";
    } catch ({ message }) {
      say(error, plain(message));
    }
  }

  marks.onChange = render;
  if (unsaved.has(review.id)) marks.set(unsaved.get(review.id).marks);
  render();
  backdrop(stage, pictures, mode());
  const restAreRight = () => marks.set(marks.value.map((mark) => ({ ...mark, verdict: mark.verdict ?? "right" })));
  return [
    title(`${review.camera}, ${when(review.time)}`, modeSwitcher(() => backdrop(stage, pictures, mode()))),
    h("div.with-side",
      h("div.stack", h("div.large", stage.node), h("p.faint", "Drag around anyone who has no box. Drag a box or its corners to correct it.")),
      h("div.stack",
        h("div.card.stack", h("div.row", undo.nodes, h("div.tools", saveButton)), state, error),
        h("div.card.stack", h("h2", "Boxes"), list,
          h("p.faint", "A box that is neither right nor false teaches nothing."),
          h("div.row", button("Add a box", addReadyBox), button("The rest are right", restAreRight))),
        deleteButton)),
  ];
}

export function reviewView({ name, signal }) {
  const node = h("section.stack", title("Loading…"));
  const path = `reviews/${/^\d+$/.test(name) ? name : 0}`;
  Promise.all([ask(path, { signal }), ask(`${path}/pictures`, { signal }), site.model ?? ask("model", { signal })])
    .then(([review, pictures, model]) => {
      site.model = model;
      fill(node, editor(review, pictures, signal));
    })
    .catch(({ message }) => fill(node, title(name), h("p.notice.bad", { role: "alert" }, plain(message))));
  return node;
}
