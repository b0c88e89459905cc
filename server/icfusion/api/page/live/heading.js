// The head of the views that are about one camera.

import { h } from "../dom.js";

export function cameraHeading(name, ...rest) {
  return h("div.title", h("h1", h("a.faint", { href: "#live" }, "Cameras"), h("span.faint", "/"), name), rest);
}

export const noSuchCamera = (name) =>
  h("div.card.empty", h("h2", `There is no camera named ${name}`), h("a", { href: "#live" }, "See all cameras"));
