// The rules on the picture, as shapes to choose and handles to drag.

import { focusOn, svg } from "../dom.js";
import { middleOf, shifted } from "../geometry.js";
import { drag, handle } from "../handles.js";
import { outline } from "../stage.js";
import { KINDS } from "./kinds.js";

/** `choose(index)` and `reshape(points, gesture)` tell of edits. The latter is about the chosen rule. */
export function shapesOf(layer, rules, chosen, { choose, reshape }) {
  const shapes = rules.map(({ kind, points }, index) => {
    const shape = outline(kind, points);
    shape.classList.toggle("chosen", index === chosen);
    shape.onpointerdown = (press) => {
      drag(press, layer, (way, gesture) => reshape(shifted(points, way), gesture));
      choose(index);
      focusOn(layer, "whole");
    };
    return shape;
  });
  const picture = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, shapes);
  return [picture, ...(rules[chosen] ? handlesOf(layer, rules[chosen], reshape) : [])];
}

function handlesOf(layer, { kind, points }, reshape) {
  const moving = (all, n) => (way, gesture) => reshape(all.with(n, shifted([all[n]], way)[0]), gesture);

  const corner = (point, n) => handle(layer, {
    key: `point ${n}`, label: `Point ${n + 1}`, point, onMove: moving(points, n),
    onDelete() {
      if (points.length === KINDS[kind].fewestPoints) return;
      reshape(points.toSpliced(n, 1));
      focusOn(layer, `point ${Math.max(n - 1, 0)}`);
    },
  });

  function between(n) {
    const [point] = shifted([middleOf([points[n], points[(n + 1) % points.length]])], [0, 0]);
    const more = points.toSpliced(n + 1, 0, point);
    return handle(layer, {
      key: `between ${n}`, label: `Add a point after point ${n + 1}`, point, kind: "between", onMove: moving(more, n + 1),
      onPress(gesture) {
        reshape(more, gesture);
        focusOn(layer, `point ${n + 1}`);
      },
    });
  }

  // A line's own middle is taken by the handle that adds a point.
  const middle = middleOf(kind === "lines" ? [points[0], points[0], points[0], points[1]] : points);
  const whole = handle(layer, {
    key: "whole", label: `Move the ${KINDS[kind].noun}`, point: middle, kind: "whole",
    onMove: (way, gesture) => reshape(shifted(points, way), gesture),
  });
  const sides = kind === "lines" ? points.length - 1 : points.length;
  const all = [whole, ...points.flatMap((point, n) => (n < sides ? [corner(point, n), between(n)] : [corner(point, n)]))];
  all.forEach((node) => node.classList.add(kind));
  return all;
}
