// Alarms as cards, newest first, with new ones as they come.

import { ask } from "../api.js";
import { button, h, linkTo, notice, plural, say } from "../dom.js";
import { repeat } from "../site.js";
import { plain } from "../words.js";
import { closeUpOf } from "./evidence.js";
import { FAILURES, headline, when } from "./wording.js";

function card(alarm, signal, footerOf) {
  const about = h("span.about", h("b", headline(alarm)), h("small", `${alarm.camera} · ${when(alarm.time)}`));
  return h(`article.card.alarm${FAILURES.includes(alarm.type) ? ".failure" : ""}`,
    h("a", { href: linkTo("alarms", alarm.id) }, closeUpOf(alarm, signal), about), footerOf?.(alarm, signal));
}

export class Cards {
  node = h("div.cards");
  error = notice();
  none = h("p.empty");
  older = button("Show older alarms", () => this.#showOlder());
  waiting = button("", () => this.#showWaiting(true), "primary.waiting");
  #shown = [];
  #unseen = [];
  #hasGap = false;

  /** `query()` gives the filters. `onNews` is called when alarms have come. At most `most` are kept. */
  constructor(query, signal, { pageSize, most, mayMove = () => true, onNews = () => {}, footerOf }) {
    Object.assign(this, { query, signal, pageSize, most, mayMove, onNews, footerOf });
    this.older.hidden = this.waiting.hidden = true;
    repeat(() => this.#takeNewest(), signal);
  }

  async #page(more = {}) {
    try {
      const page = await ask(`events?${this.query()}&${new URLSearchParams({ limit: this.pageSize, ...more })}`, { signal: this.signal });
      say(this.error, "");
      return page;
    } catch ({ message, status }) {
      if (status) say(this.error, plain(message)); // a silent server is told of at the top
      return null;
    }
  }

  async #takeNewest() {
    const page = await this.#page();
    if (!page) return;
    const known = new Set([...this.#shown, ...this.#unseen].map(({ id }) => id));
    const end = page.events.findIndex(({ id }) => known.has(id));
    const news = end < 0 ? page.events : page.events.slice(0, end);
    if (end < 0) [this.#hasGap, this.#unseen, this.hasOlder] = [true, [], page.next !== null];
    this.#unseen.unshift(...news);
    if (news.length) this.onNews();
    if (this.#shown.length === 0 || this.mayMove()) this.#showWaiting();
    say(this.waiting, `Show ${plural(this.#unseen.length, "new alarm")}${this.#hasGap ? " and more" : ""}`).hidden = this.#unseen.length === 0;
    say(this.none, this.#shown.length ? "" : "No alarms.");
  }

  #showWaiting(scroll = false) {
    if (this.#hasGap) {
      this.#shown = [];
      this.node.replaceChildren();
      this.older.hidden = !this.hasOlder;
    }
    this.#shown.unshift(...this.#unseen);
    this.node.prepend(...this.#unseen.map((alarm) => card(alarm, this.signal, this.footerOf)));
    for (; this.#unseen.length && this.#shown.length > this.most; this.#shown.pop()) {
      this.node.lastChild.remove();
      this.older.hidden = false;
    }
    [this.#unseen, this.#hasGap, this.waiting.hidden] = [[], false, true];
    if (scroll) scrollTo(0, 0);
  }

  async #showOlder() {
    const last = this.#shown.at(-1);
    const page = await this.#page({ before: last.id });
    if (!page || last !== this.#shown.at(-1)) return;
    this.#shown.push(...page.events);
    this.node.append(...page.events.map((alarm) => card(alarm, this.signal, this.footerOf)));
    this.older.hidden = page.next === null;
  }
}
