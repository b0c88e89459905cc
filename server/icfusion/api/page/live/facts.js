// What a camera's report says, in words.

import { SENSOR_NAMES, clashingShapes, differentViews, plain } from "../words.js";

export const RULE_KINDS = ["zones", "lines", "masks", "heat"];

const ARROWS = { left: "←", right: "→", up: "↑", down: "↓" };
const SENSOR_FAULTS = {
  missing: "No frames come.",
  blank: "The picture is blank. Its lens may be covered.",
  frozen: "The picture is frozen.",
};

const own = (table, name) => (Object.hasOwn(table, name) ? table[name] : undefined);

/** Its rules, each with its `count` as text. `now` has `occupancy` and `counts`, and is null if they are unknown. */
export function rulesOf(camera, now) {
  return RULE_KINDS.flatMap((kind) => Object.entries(camera[kind]).map(([name, points]) => {
    const inside = kind === "zones" ? own(now?.occupancy ?? {}, name) : undefined;
    const crossings = own(now?.counts ?? {}, name);
    const count = {
      zones: `${inside ?? "unknown"}`,
      lines: crossings ? Object.entries(crossings).map(([way, n]) => `${ARROWS[way]} ${n}`).join("  ") : "unknown",
    }[kind];
    return { kind, name, points, count, text: count ? `${name}: ${count}` : name, isActive: inside > 0 };
  }));
}

/** Why it is not simply live, a line for each cause. */
export function faultsOf({ error, sources, sensors }) {
  const shapes = error && clashingShapes(error);
  const ofSensors = Object.entries(sources).map(([sensor, source]) => {
    if (source.error) return plain(`${sensor}: ${source.error}`);
    return SENSOR_FAULTS[sensors[sensor]] && `${SENSOR_NAMES[sensor]}: ${SENSOR_FAULTS[sensors[sensor]]}`;
  });
  const ofCamera = shapes
    ? `${differentViews(shapes)} Calibrate this camera.`
    : error && plain(error.replace("`fps`", "its pairs a second"));
  return [ofCamera, ...ofSensors].filter(Boolean).join("\n");
}

export function figuresOf({ fps, delay_ms, skew_ms, sources }) {
  const total = (field) => Object.values(sources).reduce((sum, source) => sum + source[field], 0);
  const milliseconds = (value) => (value === null ? "unknown" : `${Math.round(value)} ms`);
  return {
    "Pairs a second": fps.toFixed(1),
    "Delay": milliseconds(delay_ms),
    "Thermal after RGB": milliseconds(skew_ms),
    "Frames skipped": total("dropped"),
    "Reconnects": total("reconnects"),
  };
}
