// A picture, with thermal blended in and with boxes and rules over it.

import { fill, h, say, svg } from "./dom.js";
import { asTransform, boundsOf, percent } from "./geometry.js";
import { placeTags } from "./tags.js";

const COLOURS = ["#3ddc84", "#4dabf7", "#ffd60a", "#ff8787", "#66d9e8", "#ffa94d"];
const TALLEST = 0.5; // width over height

export function coloured(node, classId) {
  node.style.setProperty("--colour", COLOURS[classId % COLOURS.length]);
  return node;
}

export function placeBox(node, [x1, y1, x2, y2]) {
  Object.assign(node.style, { left: percent(x1), top: percent(y1), width: percent(x2 - x1), height: percent(y2 - y1) });
  return node;
}

export const outline = (kind, points) =>
  svg(kind === "lines" ? "polyline" : "polygon", { class: `rule ${kind}`, points: points.join(" ") });

export class Stage {
  #picture = h("img.picture", { hidden: true, draggable: false });
  #overlay = h("img.overlay", { hidden: true, draggable: false, alt: "" });
  #outlines = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  #marks = h("div.marks");
  #note = h("p.stage-note");
  #tags = [];
  #matrix = null;
  /** For an editor's handles, which may reach over the picture's edge. */
  layer = h("div.layer");
  node = h("div.stage", h("div.clip", this.#picture, this.#overlay, this.#outlines, this.#marks, this.#note), this.layer);

  constructor() {
    new ResizeObserver(() => this.#layOut()).observe(this.node);
  }

  /** `overlay` is a second picture, which `matrix` lays over the first. `size` has a width and a height. */
  show({ picture, alt = "", size, overlay, matrix }) {
    for (const [image, source] of [[this.#picture, picture], [this.#overlay, overlay]]) {
      image.hidden = !source;
      if (source && image.src !== source) image.src = source;
    }
    this.#picture.alt = alt;
    this.#matrix = matrix;
    if (size?.width) this.node.style.setProperty("--aspect", Math.max(size.width / size.height, TALLEST));
    this.#layOut();
  }

  blend(share) {
    this.#overlay.style.opacity = share;
  }

  /** Says why the picture is missing or old, and dims it. */
  note(text) {
    say(this.#note, text);
  }

  /** A box is `{ corners, text, classId }`, and a rule `{ kind, points, text, isActive }`. */
  draw(boxes, rules = []) {
    fill(this.#outlines, rules.map(({ kind, points, isActive }) => {
      const shape = outline(kind, points);
      shape.classList.toggle("active", Boolean(isActive));
      return shape;
    }));
    this.#tags = [
      ...boxes.map(({ corners, text, classId }) => ({ node: coloured(h("span.tag", text), classId), point: corners })),
      ...rules.map(({ kind, points, text }) => {
        const [left, , , bottom] = boundsOf(points); // people's labels are at the top
        return { node: h(`span.tag.${kind}`, text), point: [left, bottom] };
      }),
    ];
    const frames = boxes.map(({ corners, classId }) => placeBox(coloured(h("div.box"), classId), corners));
    fill(this.#marks, frames.toReversed(), this.#tags.map(({ node }) => node));
    this.#layOut();
  }

  #layOut() {
    const { clientWidth: width, clientHeight: height } = this.node;
    if (!width) return;
    this.#overlay.style.transform = this.#matrix ? asTransform(this.#matrix, width, height) : "";
    placeTags(this.#tags, width, height);
  }
}
