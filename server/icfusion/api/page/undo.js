// A value with a past. Values are never changed in place.

import { button } from "./dom.js";

export class Undoable {
  #values;
  #now = 0;
  #gesture = null;
  onChange = () => {};

  constructor(value) {
    this.#values = [value];
  }

  get value() {
    return this.#values[this.#now];
  }

  /** Changes that follow each other with the same `gesture`, as a drag's do, are one step. */
  set(value, gesture = null) {
    if (gesture === null || gesture !== this.#gesture) this.#now += 1;
    this.#values.splice(this.#now, Infinity, value);
    this.#gesture = gesture;
    this.onChange(gesture);
  }

  /** Replaces every value, past and future too. */
  rewrite(change) {
    this.#values = this.#values.map(change);
    this.#gesture = null;
    this.onChange(null);
  }

  #go(steps) {
    if (!this.#values[this.#now + steps]) return;
    this.#now += steps;
    this.#gesture = null;
    this.onChange(null);
  }

  /** Undo and Redo buttons, and their keys until `signal` aborts. Call `update` after each change. */
  controls(signal) {
    const nodes = [button("Undo", () => this.#go(-1)), button("Redo", () => this.#go(1))];
    addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("input:not([type=checkbox])");
      if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      this.#go(event.shiftKey ? 1 : -1);
    }, { signal });
    const update = () => {
      nodes[0].ariaDisabled = this.#now === 0;
      nodes[1].ariaDisabled = this.#now === this.#values.length - 1;
    };
    return { nodes, update };
  }
}
