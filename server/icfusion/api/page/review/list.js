// All that has been reviewed, and how to learn from it.

import { drawCloseUps, thumbnail } from "../alarms/evidence.js";
import { noHistory } from "../alarms/view.js";
import { when } from "../alarms/wording.js";
import { ask } from "../api.js";
import { button, h, linkTo, notice, plural, say } from "../dom.js";
import { boundsOf, cornersOf, inverse, mapped } from "../geometry.js";
import { site } from "../site.js";
import { SENSORS, plain } from "../words.js";

const PAGE_SIZE = 24;

async function paint(canvas, { id, marks }, signal) {
  const pictures = await ask(`reviews/${id}/pictures`, { signal });
  const box = (marks.find(({ verdict }) => verdict === "false") ?? marks.find(({ verdict }) => verdict))?.corners;
  const inThermal = box && pictures.ir_onto_rgb && boundsOf(cornersOf(box).map((point) => mapped(point, inverse(pictures.ir_onto_rgb))));
  const halves = await Promise.all(SENSORS.map(async (sensor) => {
    if (!pictures[sensor]) return null;
    const image = h("img", { src: pictures[sensor] });
    await image.decode();
    return { image, left: 0, width: image.naturalWidth, height: image.naturalHeight };
  }));
  drawCloseUps(canvas, halves, [box, inThermal]);
}

function card(review, signal) {
  const counts = Object.entries(Object.groupBy(review.marks, ({ verdict }) => verdict ?? "unchecked")).sort();
  const summary = counts.map(([verdict, marks]) => `${marks.length} ${verdict}`).join(", ") || "No boxes";
  return h("article.card.alarm", h("a", { href: linkTo("reviews", review.id) }, thumbnail((canvas) => paint(canvas, review, signal)),
    h("span.about", h("b", summary), h("small", `${review.camera} · ${when(review.time)}`))));
}

export function reviewsView({ signal }) {
  const total = h("p.faint", { id: "total" });
  const title = h("div.title", h("h1", "Reviews"), total);
  if (!site.report.history) return h("section.stack", title, noHistory());

  const cards = h("div.cards");
  const error = notice();
  const older = button("Show older reviews", showPage);
  let before = null;

  async function showPage() {
    older.hidden = true;
    try {
      const page = await ask(`reviews?${new URLSearchParams({ limit: PAGE_SIZE, ...(before && { before }) })}`, { signal });
      cards.append(...page.reviews.map((review) => card(review, signal)));
      say(total, plural(page.total, "frame"));
      say(error, "");
      before = page.next;
    } catch ({ message }) {
      say(error, plain(message));
    }
    older.hidden = before === null;
  }

  showPage();
  return h("section.stack", title,
    h("div.card.columns",
      h("p", "Mark ", h("a", { href: "#alarms" }, "alarms"), " as right or false. Where someone was missed, save the frame " +
        "from the camera's own page. Reviewed frames are kept until you delete them."),
      h("p", "With 40 or more, run ", h("code", "icfusion learn cameras.toml"), " on the server. It fine-tunes the model, " +
        "compares it with the old one on frames that it held out, and swaps it in if it is better.")),
    error, cards, older);
}
