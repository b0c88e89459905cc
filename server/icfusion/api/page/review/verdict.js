// Saying that a box is right or false.

import { ask, inTurn } from "../api.js";
import { button, h, keyed, linkTo, notice, say } from "../dom.js";
import { whyNoEdits } from "../site.js";
import { plain } from "../words.js";

const VERDICTS = { right: "Right", false: "False" };
const ABOUT_AN_OBJECT = ["enter", "dwell", "cross", "hot"];

export const saveReview = ({ id, marks, revision }) => ask(`reviews/${id}`, { method: "PUT", json: { marks, revision } });

/** Pressing the pressed one takes the verdict back, and `onVerdict` then gets null. */
export const verdictButtons = (current, onVerdict, key = "") => Object.entries(VERDICTS).map(([verdict, text]) => {
  const node = button(text, () => onVerdict(node.ariaPressed === "true" ? null : verdict), verdict);
  node.ariaPressed = verdict === current;
  return keyed(`${key} ${verdict}`, node);
});

/** For the object that raised an alarm. The frame's other boxes stay as they are. */
export function alarmVerdict(alarm, signal, editText = "Boxes") {
  if (!alarm.picture || !alarm.track_id || !ABOUT_AN_OBJECT.includes(alarm.type)) return null;
  const isOwn = ({ track_id }) => track_id === alarm.track_id;
  const error = notice();
  const buttons = verdictButtons(null, judge);
  let reviewId = null;

  function show({ id, marks }) {
    const mark = marks.find(isOwn);
    reviewId = id;
    Object.keys(VERDICTS).forEach((verdict, n) => Object.assign(buttons[n], { ariaPressed: mark?.verdict === verdict, hidden: !mark }));
  }

  async function judge(verdict) {
    try {
      const review = await ask(`reviews/${alarm.id}`);
      const marks = review.marks.map((mark) => (isOwn(mark) ? { ...mark, verdict } : mark));
      const detail = await saveReview({ ...review, marks });
      reviewId = detail.id;
      // Alarms of one pair share a review.
      for (const each of document.querySelectorAll(".verdict")) each.dispatchEvent(new CustomEvent("reviewed", { detail }));
      say(error, "");
    } catch ({ message }) {
      say(error, `Not saved. ${whyNoEdits() || plain(message)}`);
    }
  }

  const node = h("div.row.verdict", buttons, h("a", { href: linkTo("reviews", alarm.id) }, editText), error);
  node.addEventListener("reviewed", ({ detail }) => detail.id === reviewId && show(detail));
  inTurn(() => ask(`reviews/${alarm.id}`, { signal })).then(show, () => say(error, "Its review did not load."));
  return node;
}
