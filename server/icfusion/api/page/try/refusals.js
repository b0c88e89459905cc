// Why a pair was refused, in the page's words, with the controls that mend it.

import { SENSOR_NAMES, clashingShapes, plain } from "../words.js";

/** Gives `{ text, mends }`. A mend is "swap", "stretch", "brightness", "retry", or a sensor whose file to choose again. */
export function explain({ message, status }, files) {
  const [, sensor, cause] = message.match(/^(rgb|ir): (.*)/s) ?? [];
  const name = files[sensor]?.name;
  const shapes = clashingShapes(message);
  if (shapes) {
    const text = `The thermal frame is ${shapes[0]} and the RGB frame ${shapes[1]}, so they seem to show different ` +
      "views. If they do, choose a camera that has been calibrated.";
    return { text, mends: ["stretch"] };
  }
  if (cause?.includes("no known palette")) {
    const text = `The colours of ${name} fit no thermal palette. If it is a photograph, the frames are swapped. ` +
      "If it is thermal, choose its palette above, or go by its brightness.";
    return { text, mends: ["swap", "brightness"] };
  }
  if (cause?.includes("may be swapped")) {
    return { text: `${name} looks like a thermal frame, so the frames may be swapped.`, mends: ["swap"] };
  }
  if (cause?.startsWith("not a whole ")) {
    const formats = cause.slice("not a whole ".length);
    return { text: `${name} is not a picture, or it is damaged. A frame is a ${formats}.`, mends: [sensor] };
  }
  if (sensor) return { text: `${SENSOR_NAMES[sensor]} frame ${name}: ${plain(cause)}`, mends: [sensor] };
  if (status === 503) return { text: `The server is busy: ${message}.`, mends: ["retry"] };
  return { text: plain(message), mends: status === 0 || status >= 500 ? ["retry"] : [] };
}
