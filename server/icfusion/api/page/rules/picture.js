// What rules are drawn on: the camera's newest picture, or a frame that the user chooses.

import { chip, h, setStatus } from "../dom.js";
import { Feed } from "../live/feed.js";
import { mode } from "../live/monitor.js";
import { backdrop, boxesOf } from "../paint.js";
import { follow, site } from "../site.js";

export class Picture {
  status = chip("unknown");
  /** What is detected now, so that the user sees where feet are. */
  boxes = [];
  #file = h("input", { type: "file", accept: "image/*", onchange: () => this.#useFile() });
  offer = h("label.notice.poor", "This camera gives no live picture. Choose one of its RGB frames to draw on.", this.#file);
  #pictures = null;

  constructor({ name, signal }, stage, onChange) {
    Object.assign(this, { stage, onChange });
    const feed = new Feed(name, () => this.#useView(feed.view), signal);
    follow(() => {
      if (!site.camera(name)) return;
      feed.update();
      setStatus(this.status, feed.status);
      this.offer.hidden = Boolean(this.#pictures) || feed.isWorking || feed.status === "connecting";
    }, signal, { eager: true });
  }

  repaint() {
    if (this.#pictures) backdrop(this.stage, this.#pictures, mode());
    this.onChange();
  }

  /** The last picture stays, since saving makes the camera connect again. */
  #useView(view) {
    this.#pictures = view?.pictures ?? this.#pictures;
    this.boxes = view ? boxesOf(view.result, "rgb") : [];
    this.repaint();
  }

  async #useFile() {
    const image = h("img", { src: URL.createObjectURL(this.#file.files[0]) });
    this.#file.setCustomValidity(await image.decode().then(() => "", () => "A browser cannot show that file."));
    if (!this.#file.reportValidity()) return;
    this.#pictures = { rgb: image.src, sizes: { rgb: [image.naturalWidth, image.naturalHeight] } };
    this.repaint();
  }
}
