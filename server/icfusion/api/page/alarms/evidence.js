// An alarm's picture, which has RGB on the left and thermal on the right, and where its object is in that.

import { ask, inTurn } from "../api.js";
import { h } from "../dom.js";
import { clamp, fractionsOf } from "../geometry.js";
import { SENSORS } from "../words.js";

const SIDE = 320; // of each half of a close-up, in pixels
const SURROUNDINGS = 1.7; // a close-up's side over its object's
const LEAST_SHARE = 0.3; // of the picture's height, so that a far object is not all blur

/** Gives the JPEG, and `boxes`: for each half, the object's box as fractions of it, or null. */
export async function evidenceOf(alarm, signal) {
  const jpeg = await ask(`events/${alarm.id}/picture`, { read: "blob", signal });
  if (!alarm.box) return { jpeg, boxes: [null, null] };
  const { sensors, detections } = await ask(`events/${alarm.id}/result`, { signal });
  const hit = detections.find(({ track_id }) => track_id === alarm.track_id);
  const inPixels = { rgb: alarm.box, ir: sensors.rgb.width ? hit?.ir_box : alarm.box };
  const boxes = SENSORS.map((sensor) => (inPixels[sensor] && sensors[sensor].width ? fractionsOf(inPixels[sensor], sensors[sensor]) : null));
  // The halves are equally wide, and the picture is as high as the higher one.
  const heights = SENSORS.map((sensor) => (["ok", "frozen"].includes(sensors[sensor].status) ? sensors[sensor].height / sensors[sensor].width : 0));
  const inHalf = (box, n) => box && box.map((side, k) => (k % 2 ? (side * heights[n]) / Math.max(...heights) : side));
  return { jpeg, boxes: boxes.map((box, n) => (heights[n] ? inHalf(box, n) : null)) };
}

/** The square around `box`, as x, y and side in the pixels of a half. */
function squareAround(box, width, height) {
  const [x1, y1, x2, y2] = box.map((side, n) => side * (n % 2 ? height : width));
  const side = clamp(SURROUNDINGS * Math.max(x2 - x1, y2 - y1), LEAST_SHARE * height, Math.min(width, height));
  return [clamp((x1 + x2 - side) / 2, 0, width - side), clamp((y1 + y2 - side) / 2, 0, height - side), side];
}

/** Each half's surroundings of its box, side by side; or the whole half, if no half has a box. */
export function drawCloseUps(canvas, halves, boxes) {
  const pen = canvas.getContext("2d");
  halves.forEach((half, n) => {
    if (!half) return;
    const { image, left, width, height } = half;
    const box = boxes[n] ?? boxes[1 - n];
    if (box) {
      const [x, y, side] = squareAround(box, width, height);
      pen.drawImage(image, left + x, y, side, side, n * SIDE, 0, SIDE, SIDE);
    } else {
      const shown = (SIDE * height) / width;
      pen.drawImage(image, left, 0, width, height, n * SIDE, (SIDE - shown) / 2, SIDE, shown);
    }
  });
}

function write(canvas, words) {
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#98a2b3", font: "30px system-ui", textAlign: "center" });
  pen.fillText(words, SIDE, SIDE / 2);
  canvas.ariaLabel = words;
}

/** A canvas that `paint` fills once it comes into view. */
export function thumbnail(paint) {
  const canvas = h("canvas", { width: 2 * SIDE, height: SIDE, role: "img", ariaLabel: "Loading" });
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    watcher.disconnect();
    inTurn(() => paint(canvas)).then(() => (canvas.ariaLabel = "RGB and thermal"), () => write(canvas, "The picture did not load"));
  }, { rootMargin: "300px" });
  if (paint) watcher.observe(canvas);
  else write(canvas, "No picture");
  return canvas;
}

export const closeUpOf = (alarm, signal) => thumbnail(alarm.picture && (async (canvas) => {
  const { jpeg, boxes } = await evidenceOf(alarm, signal);
  const image = await createImageBitmap(jpeg);
  const width = image.width / 2;
  drawCloseUps(canvas, [0, width].map((left) => ({ image, left, width, height: image.height })), boxes);
  image.close();
}));
