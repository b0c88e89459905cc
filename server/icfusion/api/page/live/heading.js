// The frame of the views that are about one camera.

import { h, linkTo } from "../dom.js";
import { follow, site } from "../site.js";

const TABS = { live: "Live", rules: "Rules", calibrate: "Calibrate" };

/** `body` is shown for as long as the camera exists. `status` and `tools` go in the heading. */
export function cameraSection({ name, signal }, tab, { status, tools, body }) {
  const tabs = h("nav.tabs", { ariaLabel: "This camera" }, Object.entries(TABS).map(([view, text]) =>
    h("a", { href: linkTo(view, name), ariaCurrent: view === tab ? "page" : null }, text)));
  const present = h("div.stack",
    h("div.title", h("h1", h("a.faint", { href: "#live" }, "Cameras"), h("span.faint", "/"), name), status, tabs, h("div.tools", tools)),
    body);
  const missing = h("div.card.empty", h("h2", `There is no camera named ${name}`), h("a", { href: "#live" }, "See all cameras"));
  follow(() => {
    missing.hidden = Boolean(site.camera(name));
    present.hidden = !missing.hidden;
  }, signal);
  return h("section", present, missing);
}
