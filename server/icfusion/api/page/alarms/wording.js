// An alarm, in words.

import { SENSOR_NAMES } from "../words.js";

export const FAILURES = ["down", "covered", "frozen"];

const LEAVINGS = {
  left: "left", lost: "was lost in", offline: "went offline in", changed: "was reset in", stopped: "was last seen in",
};

export function headline({ type, label, zone, direction, reason, celsius, sensor }) {
  const device = sensor ? SENSOR_NAMES[sensor] : "The camera";
  const who = label && label[0].toUpperCase() + label.slice(1);
  const hotThing = label ? `${who} in ${zone}` : zone;
  return {
    enter: `${who} entered ${zone}`,
    dwell: `${who} is staying in ${zone}`,
    leave: `${who} ${LEAVINGS[reason]} ${zone}`,
    cross: `${who} crossed ${zone}, going ${direction}`,
    hot: `${hotThing} is at ${celsius?.toFixed(0)} °C`,
    cool: `${hotThing} ${reason ? "is no longer watched" : "has cooled"}`,
    down: `${device} is down`,
    covered: `${device} is covered`,
    frozen: `${device} is frozen`,
    up: `${device} works again`,
  }[type];
}

export const when = (time) => new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });
