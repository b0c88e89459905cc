// One sensor's picture, with boxes and zones over it.

import { element, setStatus } from "./dom.js";

const COLOURS = ["#2ecc71", "#4dabf7", "#ffd60a", "#ff8787", "#66d9e8", "#ffa94d"];
const NAMES = { rgb: "RGB", ir: "Thermal" };
const SVG = "http://www.w3.org/2000/svg";

const percent = (fraction) => `${100 * fraction}%`;

export function coloured(node, hit) {
  node.style.setProperty("--colour", COLOURS[hit.class_id % COLOURS.length]);
  return node;
}

export class Stage {
  constructor(place, sensor) {
    this.place = place;
    this.sensor = sensor;
    this.picture = Object.assign(new Image(), { alt: `${NAMES[sensor]} frame`, hidden: true });
    this.overlay = Object.assign(new Image(), { alt: "", hidden: true });
    this.outlines = document.createElementNS(SVG, "svg");
    this.outlines.setAttribute("viewBox", "0 0 1 1");
    this.outlines.setAttribute("preserveAspectRatio", "none");
    this.zoneNames = element("div", "marks");
    this.boxes = element("div", "marks");
    place.append(this.picture, this.overlay, this.outlines, this.zoneNames, this.boxes);
  }

  show(state, picture, overlay) {
    this.state = state;
    for (const [image, source] of [[this.picture, picture], [this.overlay, overlay]]) {
      image.hidden = !source;
      if (source) image.src = source;
    }
    if (state.width) this.place.style.aspectRatio = Math.max(state.width / state.height, 0.5);
    const size = state.width ? ` ${state.width} × ${state.height}` : "";
    const chip = setStatus(element("span", "chip"), state.status);
    this.place.nextElementSibling.replaceChildren(NAMES[this.sensor] + size, chip);
  }

  mark(detections, textOf) {
    const { width, height } = this.state;
    const marks = detections.toReversed().flatMap((hit) => {
      const corners = this.sensor === "rgb" ? hit.box : hit.ir_box;
      if (!width || !corners) return [];
      const [x1, y1, x2, y2] = corners.map((side, n) => side / (n % 2 ? height : width));
      const box = coloured(element("div", "box"), hit);
      Object.assign(box.style, {
        left: percent(x1), top: percent(y1), width: percent(x2 - x1), height: percent(y2 - y1),
      });
      return [box, coloured(tag(textOf(hit), x1, y1, x2), hit)];
    });
    this.boxes.replaceChildren(...marks);
  }

  outline(zones, occupancy) {
    this.outlines.replaceChildren();
    this.zoneNames.replaceChildren();
    for (const [name, corners] of Object.entries(zones)) {
      const polygon = document.createElementNS(SVG, "polygon");
      polygon.setAttribute("points", corners.join(" "));
      polygon.classList.toggle("occupied", occupancy[name] > 0);
      this.outlines.append(polygon);
      const [x, y] = corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
      this.zoneNames.append(tag(`${name}: ${occupancy[name] ?? 0}`, x, y, x));
    }
  }
}

/** It sits above its point, unless that would put it outside the frame. */
function tag(text, left, top, right) {
  const made = element("span", "tag", text);
  Object.assign(
    made.style,
    left < 0.8 ? { left: percent(left) } : { right: percent(1 - right) },
    top > 0.07 ? { bottom: percent(1 - top) } : { top: percent(top) },
  );
  return made;
}
