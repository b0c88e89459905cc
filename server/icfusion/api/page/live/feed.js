// One camera's newest pictures, and the truth about how new they are.

import { ask, cameraPath, inTurn } from "../api.js";
import { site } from "../site.js";
import { clock } from "../words.js";

const STALE_AFTER_MS = 3000;
const PATIENCE_MS = 15_000;
const WORKING = ["live", "degraded"];
const NO_PICTURE = { connecting: "Connecting…", offline: "Offline", failing: "Its frames cannot be used", "no-source": "It posts its frames" };

export class Feed {
  /** `{ result, pictures }`, or null while the camera has none. */
  view = null;
  #cameAt = 0;
  #pairs = -1;
  #behindSince = null;
  #isFetching = false;

  constructor(name, onView, signal) {
    Object.assign(this, { name, onView, signal });
  }

  get camera() {
    return site.camera(this.name);
  }

  /** The server's word for the camera; or "unknown" if it is silent, or "stale" if pictures do not arrive. */
  get status() {
    if (!site.isHeard) return "unknown";
    const isLate = this.#behindSince !== null && performance.now() - this.#behindSince > STALE_AFTER_MS;
    return isLate ? "stale" : this.camera.status;
  }

  get isWorking() {
    return WORKING.includes(this.status);
  }

  /** What to write over the picture, if it is not a live one. */
  get note() {
    if (this.view) return this.isWorking ? "" : `Not live. This picture is from ${clock(this.#cameAt)}.`;
    return NO_PICTURE[this.status] ?? "Waiting for a picture…";
  }

  /** Fetches the camera's newest pair, unless that is the one at hand. */
  async update() {
    const { status, pairs } = this.camera;
    if (!WORKING.includes(status)) return this.#take(null, -1);
    if (!site.isHeard || this.#isFetching || pairs === this.#pairs) return;
    this.#behindSince ??= performance.now();
    this.#isFetching = true;
    const options = { patience: PATIENCE_MS, signal: this.signal };
    const view = await inTurn(() => ask(`${cameraPath(this.name)}/view`, options).catch(() => null));
    this.#isFetching = false;
    if (view && !this.signal.aborted && this.camera) this.#take(view, pairs);
  }

  #take(view, pairs) {
    const isNew = view !== this.view;
    [this.view, this.#pairs, this.#behindSince, this.#cameAt] = [view, pairs, null, Date.now()];
    if (isNew) this.onView();
  }
}
