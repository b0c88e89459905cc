// The history: filters, a chart, and the alarms.

import { ask } from "../api.js";
import { button, fill, h, keepingFocus, notice, plural, say } from "../dom.js";
import { alarmVerdict } from "../review/verdict.js";
import { repeat, site } from "../site.js";
import { plain } from "../words.js";
import { Cards } from "./cards.js";
import { chart, stretch } from "./chart.js";
import { filterControls, filtersOf, periodOf } from "./filters.js";

const PAGE_SIZE = 24;
const MOST_CARDS = 240; // each holds a picture, and the page may stay open for weeks

export const noHistory = () => h("div.card.empty", h("h2", "Alarms are not stored"),
  h("p", "Add a line that says ", h("code", "[history]"), " to the cameras file. The server follows the edit at once."));

export function alarmsView({ query: choice, signal }) {
  const total = h("p.faint", { id: "total" });
  if (!site.report.history) return h("section.stack", h("div.title", h("h1", "Alarms")), noHistory());

  const drawing = h("div.chart");
  const narrowed = h("div.row");
  const listing = h("div.stack");
  const error = notice();
  let current = new AbortController();

  function choose(key, value) {
    choice.delete("at");
    if (value) choice.set(key, value);
    else choice.delete(key);
    history.replaceState(null, "", `#alarms?${choice}`);
    show();
  }

  const query = (times) => `${filtersOf(choice)}&${new URLSearchParams(times)}`;

  function listed() {
    const { since, step_s } = periodOf(choice);
    const start = Number(choice.get("at"));
    return start ? { since: start, until: start + step_s } : { since };
  }

  function show() {
    current.abort();
    current = new AbortController();
    const showing = AbortSignal.any([signal, current.signal]);
    const start = Number(choice.get("at"));
    let drawnFor = null;

    async function drawChart() {
      const period = periodOf(choice);
      if (drawnFor === period.since) return;
      drawnFor = period.since;
      try {
        const { counts } = await ask(`events/counts?${query(period)}`, { signal: showing });
        keepingFocus(drawing, () => fill(drawing, chart(counts, period, start, (at) => choose("at", at !== start && at))));
        say(total, `${plural(counts.reduce((sum, count) => sum + count), "alarm")} in this period`);
      } catch {
        drawnFor = null; // the list says why
      }
    }

    // A card must not move from under a finger that is about to judge it.
    const mayMove = () => scrollY === 0 && !cards.node.matches(":hover, :focus-within");
    const onNews = () => {
      drawnFor = null;
      drawChart();
    };
    const cards = new Cards(() => query(listed()), showing, { pageSize: PAGE_SIZE, most: MOST_CARDS, mayMove, onNews, footerOf: alarmVerdict });
    repeat(drawChart, showing);
    fill(narrowed, start > 0 && [h("b", stretch(start, listed().until)), button("Show the whole period", () => choose("at"), "small")]);
    narrowed.hidden = !start;
    fill(listing, cards.error, cards.none, cards.waiting, cards.node, cards.older);
  }

  async function download() {
    try {
      const href = URL.createObjectURL(await ask(`events?${query({ ...listed(), format: "csv" })}`, { read: "blob" }));
      h("a", { href, download: "alarms.csv" }).click();
      say(error, "");
    } catch ({ message }) {
      say(error, plain(message));
    }
  }

  show();
  return h("section.stack",
    h("div.title", h("h1", "Alarms"), total, h("div.tools", button("Download CSV", download))),
    error,
    h("div.card.stack", h("div.filters", filterControls(choice, choose)), drawing, narrowed),
    listing);
}
