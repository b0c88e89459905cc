// Counts over time, as bars that can be pressed.

import { h, keyed, plural } from "../dom.js";
import { percent } from "../geometry.js";

const TIME = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const TICKS = [0, 0.5, 1];

export const stretch = (since, until) => TIME.formatRange(since * 1000, until * 1000);

/** Times are Unix seconds. `chosen` is the start of the pressed bar, and `onPress` gets one. */
export function chart(counts, { since, until, step_s }, chosen, onPress) {
  const most = Math.max(...counts, 1);
  const bars = counts.map((count, n) => {
    const start = since + n * step_s;
    const title = `${plural(count, "alarm")}, ${stretch(start, start + step_s)}`;
    const bar = h("span");
    bar.style.height = percent(count / most);
    return keyed(`bar ${start}`, h("button", { title, disabled: !count, ariaPressed: start === chosen, onclick: () => onPress(start) }, bar));
  });
  const times = TICKS.map((share) => h("span", share < 1 ? TIME.format((since + share * (until - since)) * 1000) : "now"));
  return [h("div.scale", h("span", most), h("span", 0)), h("div.bars", { role: "group", ariaLabel: "Alarms over time" }, bars), h("div.times", times)];
}
