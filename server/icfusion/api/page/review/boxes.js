// A review's boxes on the picture, with handles on the chosen one.

import { focusOn, h } from "../dom.js";
import { boundsOf, middleOf, shifted } from "../geometry.js";
import { drag, handle } from "../handles.js";
import { placeBox } from "../stage.js";

const LEAST_SIDE = 0.004;

/** The box that two points span, or null if it has no area to speak of. */
export function spanning(points) {
  const [x1, y1, x2, y2] = boundsOf(points);
  return Math.min(x2 - x1, y2 - y1) >= LEAST_SIDE ? [x1, y1, x2, y2] : null;
}

/** `choose(index)` and `reshape(corners, gesture)` tell of edits. The latter is about the chosen mark. */
export function boxesOf(layer, marks, chosen, { choose, reshape }) {
  const endsOf = ({ corners }) => [corners.slice(0, 2), corners.slice(2)];
  const moving = (mark) => (way, gesture) => reshape(shifted(endsOf(mark), way).flat(), gesture);

  const boxes = marks.map((mark, index) => {
    const node = placeBox(h(`div.box.mark.${mark.verdict ?? "unchecked"}`, h("span.tag", `${index + 1} ${mark.label}`)), mark.corners);
    node.onpointerdown = (press) => {
      drag(press, layer, moving(mark));
      choose(index);
      focusOn(layer, "whole");
    };
    return node;
  });
  if (!marks[chosen]) return boxes;

  const ends = endsOf(marks[chosen]);
  const corner = (label, n) => handle(layer, {
    key: label, label, point: ends[n],
    onMove(way, gesture) {
      const corners = spanning(ends.with(n, shifted([ends[n]], way)[0]));
      if (corners) reshape(corners, gesture);
    },
  });
  const whole = handle(layer, { key: "whole", label: "Move the box", point: middleOf(ends), kind: "whole", onMove: moving(marks[chosen]) });
  return [...boxes, whole, corner("Top left corner", 0), corner("Bottom right corner", 1)];
}
