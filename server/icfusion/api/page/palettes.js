// The ways in which a thermal camera may colour its pictures. A test holds them to the server's.

import { h } from "./dom.js";

const PALETTES = [
  "white-hot", "black-hot", "ironbow", "rainbow", "lava", "red-hot", "hot",
  "inferno", "magma", "plasma", "viridis", "jet", "turbo",
];

export const paletteChoice = (properties = {}) =>
  h("select", properties, new Option("automatic", ""), PALETTES.map((name) => new Option(name)));
