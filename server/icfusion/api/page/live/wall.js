// All the cameras at once.

import { latestAlarms } from "../alarms/latest.js";
import { fill, h, linkTo, say } from "../dom.js";
import { follow, site } from "../site.js";
import { Monitor, modeSwitcher } from "./monitor.js";

function tile(name, signal) {
  const monitor = new Monitor(name, signal);
  const href = linkTo("live", name);
  const node = h("article.card.camera",
    h("a", { href, tabIndex: -1, ariaHidden: true }, monitor.stage.node),
    h("div.caption", h("h2", h("a", { href }, name), monitor.status), monitor.counts, monitor.faults));
  return { monitor, node };
}

export function wallView({ signal }) {
  let tiles = new Map();
  let listed = null;
  const wall = h("div.wall");
  const summary = h("p.faint");
  const posting = h("p.faint.row");
  const empty = h("div.card.empty",
    h("h2", "No camera has a source yet"),
    h("p", "Add one by its addresses, or run ", h("code", "icfusion demo"), " to see the console with none."));

  function list(pulled, others) {
    tiles = new Map(pulled.map((name) => [name, tiles.get(name) ?? tile(name, signal)]));
    fill(wall, [...tiles.values()].map(({ node }) => node));
    const links = others.map((name) => h("a", { href: linkTo("rules", name) }, name));
    fill(posting, links.length > 0 && ["These cameras post their frames, so they have no live picture:", ...links]);
    empty.hidden = pulled.length > 0;
  }

  follow(() => {
    const { cameras } = site.report;
    const groups = [false, true].map((posts) =>
      cameras.filter(({ status }) => (status === "no-source") === posts).map(({ name }) => name));
    if (listed !== (listed = JSON.stringify(groups))) list(...groups);
    for (const { monitor } of tiles.values()) monitor.update();
    const byStatus = Object.groupBy(tiles.values(), ({ monitor }) => monitor.feed.status);
    say(summary, Object.entries(byStatus).map(([status, group]) => `${group.length} ${status}`).join(", "));
  }, signal, { eager: true });

  const modes = modeSwitcher(() => tiles.forEach(({ monitor }) => monitor.repaint()));
  const tools = h("div.tools", modes, h("a.button.primary", { href: "#add" }, "Add", h("span.if-room", "a camera")));
  return h("section.stack", h("div.title", h("h1", "Cameras"), summary, tools), empty, wall, posting, latestAlarms(signal));
}
