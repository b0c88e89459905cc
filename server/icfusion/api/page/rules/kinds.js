// The kinds of rule, by their tables in the cameras file.

import { cornersOf } from "../geometry.js";

const AREA = { fewestPoints: 3, readyMade: cornersOf([0.35, 0.55, 0.65, 0.85]), options: {} };

export const KINDS = {
  zones: { ...AREA, noun: "zone", about: "It raises an alarm when someone's feet enter it, so draw it on the ground." },
  lines: {
    fewestPoints: 2, readyMade: [[0.5, 0.5], [0.5, 0.9]], options: {},
    noun: "line", about: "It raises an alarm when someone's feet cross it, and counts each way.",
  },
  masks: { ...AREA, noun: "mask", about: "Whatever stands in it is ignored." },
  heat: {
    ...AREA, options: { above_celsius: 70 },
    noun: "heat rule", about: "It raises an alarm when it gets too hot. The camera must give temperatures.",
  },
};

export function newRule(kind, points, others) {
  const names = Array.from({ length: others.length + 1 }, (_, n) => `${KINDS[kind].noun} ${n + 1}`);
  const name = names.find((each) => !others.some((other) => other.name === each));
  return { kind, name, points, options: KINDS[kind].options };
}
