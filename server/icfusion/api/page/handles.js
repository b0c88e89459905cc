// Things on a stage that are moved by mouse, finger or arrow keys.

import { h, keyed } from "./dom.js";
import { percent, tidied } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 0.002; // of the picture: about a pixel
const LARGE_STEP = 0.02;
const LEAST_DRAG_PX = 3;

export function pointOf({ clientX, clientY }, layer) {
  const { left, top, width, height } = layer.getBoundingClientRect();
  return tidied([(clientX - left) / width, (clientY - top) / height]);
}

/** Follows a press. `onMove` gets the way gone so far, and the press, by which one drag is told from the next. */
export function drag(press, layer, onMove, onEnd) {
  if (press.button !== 0) return;
  press.stopPropagation();
  press.preventDefault(); // the focus stays where the editor puts it
  const ended = new AbortController();
  const { width, height } = layer.getBoundingClientRect();
  let hasMoved = false;
  layer.setPointerCapture(press.pointerId); // what was pressed may be drawn anew meanwhile
  layer.addEventListener("pointermove", ({ clientX, clientY }) => {
    const [dx, dy] = [clientX - press.clientX, clientY - press.clientY];
    hasMoved ||= Math.hypot(dx, dy) >= LEAST_DRAG_PX;
    if (hasMoved) onMove([dx / width, dy / height], press);
  }, ended);
  layer.addEventListener("lostpointercapture", () => {
    ended.abort();
    onEnd?.();
  }, ended);
}

/** A button at `point`. `key` tells it from the others when they are drawn anew. `onMove` is as for `drag`. */
export function handle(layer, { key, label, point, kind = "corner", onMove, onDelete, onPress }) {
  const node = keyed(key, h(`button.handle.${kind}`, { type: "button", ariaLabel: label, title: label }));
  Object.assign(node.style, { left: percent(point[0]), top: percent(point[1]) });
  node.onpointerdown = (press) => {
    node.focus({ preventScroll: true });
    drag(press, layer, onMove);
    onPress?.(press);
  };
  node.onkeydown = (event) => {
    if (ARROWS[event.key]) onMove(ARROWS[event.key].map((way) => way * (event.shiftKey ? LARGE_STEP : STEP)), key);
    else if (event.key === "Delete" || event.key === "Backspace") onDelete?.();
    else if (event.key === "Enter" || event.key === " ") onPress?.(event);
    else return;
    event.preventDefault();
  };
  return node;
}
