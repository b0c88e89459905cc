// A result with its pictures, and a camera's rules, on a stage.

import { fractionsOf, inverse, mapped } from "./geometry.js";
import { SENSOR_NAMES } from "./words.js";

const works = (view, sensor) => view.pictures[sensor] && view.result.sensors[sensor].status === "ok";

/** `wanted`, unless only the other sensor works. */
export function sensorToShow(view, wanted) {
  const other = wanted === "rgb" ? "ir" : "rgb";
  return !works(view, wanted) && works(view, other) ? other : wanted;
}

const trackOf = (hit) => (hit.track_id ? `${hit.label} #${hit.track_id}` : hit.label);

export function boxesOf(result, sensor, textOf = trackOf) {
  const size = result.sensors[sensor];
  return result.detections.flatMap((hit) => {
    const box = sensor === "rgb" ? hit.box : hit.ir_box;
    return size.width && box ? [{ corners: fractionsOf(box, size), text: textOf(hit), classId: hit.class_id }] : [];
  });
}

export const MODES = { rgb: "RGB", ir: "Thermal", blend: "Blend" };
export const THERMAL_SHARES = { rgb: 0, ir: 1, blend: 0.5 };

/** For drawing on: in every mode, positions are those of the RGB frame. */
export function backdrop(stage, pictures, mode) {
  const { rgb, ir, ir_onto_rgb: matrix, sizes } = pictures;
  const [width, height] = sizes.rgb ?? sizes.ir ?? [];
  stage.show({ picture: rgb, alt: "RGB frame", size: { width, height }, overlay: ir, matrix });
  stage.blend(rgb ? THERMAL_SHARES[mode] : 1);
}

/** `rules` lie on the RGB frame. `blend` is the share of thermal over it. */
export function paint(stage, { result, pictures }, sensor, { rules = [], blend = 0, textOf } = {}) {
  const matrix = pictures.ir_onto_rgb;
  const overlay = sensor === "rgb" && blend > 0 && pictures.ir;
  const alt = `${SENSOR_NAMES[sensor]} frame`;
  stage.show({ picture: pictures[sensor], alt, size: result.sensors[sensor], overlay, matrix });
  stage.blend(blend);
  const place = (point) => (sensor === "ir" && matrix ? mapped(point, inverse(matrix)) : point);
  stage.draw(boxesOf(result, sensor, textOf), rules.map((rule) => ({ ...rule, points: rule.points.map(place) })));
}
