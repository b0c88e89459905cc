// A row of the newest alarms, for the live views.

import { h } from "../dom.js";
import { site } from "../site.js";
import { Cards } from "./cards.js";
import { filtersOf } from "./filters.js";

const SHOWN = 8;

/** Of one `camera`, or of all. Nothing if there is no history. */
export function latestAlarms(signal, camera) {
  if (!site.report.history) return null;
  const choice = new URLSearchParams(camera && { camera });
  const cards = new Cards(() => filtersOf(choice), signal, { pageSize: SHOWN, most: SHOWN });
  return h("div.stack.latest", h("h2.spread", "Latest alarms", h("a.faint", { href: `#alarms?${choice}` }, "See all")), cards.error, cards.none, cards.node);
}
