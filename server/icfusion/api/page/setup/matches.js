// Spots that the user marks in both frames.

import { fill, focusOn, h, keepingFocus } from "../dom.js";
import { shifted } from "../geometry.js";
import { handle, pointOf } from "../handles.js";
import { Stage } from "../stage.js";
import { Undoable } from "../undo.js";
import { SENSORS, SENSOR_NAMES } from "../words.js";

const MAGNIFICATION = 4;
/** Where points that are added by keyboard begin. */
const STARTS = [[0.2, 0.2], [0.8, 0.2], [0.8, 0.8], [0.2, 0.8], [0.5, 0.5]];

/** Its value has each sensor's points. Those of one number are one spot. */
export class Matches extends Undoable {
  stages = { rgb: new Stage(), ir: new Stage() };
  #pictures = {};
  #loupes = { rgb: h("div.loupe"), ir: h("div.loupe") };

  constructor() {
    super({ rgb: [], ir: [] });
    for (const sensor of SENSORS) {
      const { layer } = this.stages[sensor];
      layer.classList.add("aiming", "matching");
      layer.onclick = (click) => void (click.target === layer && this.#isNewPress && this.#add({ [sensor]: pointOf(click, layer) }));
      layer.addEventListener("pointerdown", ({ target }) => (this.#isNewPress = target === layer), { capture: true });
      layer.addEventListener("focusin", () => this.#magnify(sensor));
    }
  }

  /** A drag of a point ends in a click on the layer too. */
  #isNewPress = false;

  /** As the server takes them. */
  get whole() {
    const { rgb, ir } = this.value;
    return rgb.slice(0, ir.length).map((point, n) => [...point, ...ir[n]]);
  }

  show(pictures) {
    this.#pictures = pictures;
    for (const sensor of SENSORS) {
      const [width, height] = pictures.sizes[sensor] ?? [];
      this.stages[sensor].show({ picture: pictures[sensor], alt: `${SENSOR_NAMES[sensor]} frame`, size: { width, height } });
      this.stages[sensor].note(pictures[sensor] ? "" : "No picture");
    }
  }

  addReadyPair() {
    const point = STARTS[this.value.rgb.length % STARTS.length];
    this.#add({ ir: point, rgb: point });
  }

  #add(points) {
    const added = Object.entries(points).map(([sensor, point]) => [sensor, [...this.value[sensor], point]]);
    this.set({ ...this.value, ...Object.fromEntries(added) });
    const [sensor, all] = added.at(-1);
    focusOn(this.stages[sensor].layer, `${all.length - 1}`);
  }

  render() {
    for (const sensor of SENSORS) {
      const { layer } = this.stages[sensor];
      const handles = this.value[sensor].map((point, n) => {
        const node = handle(layer, {
          key: `${n}`, label: `${SENSOR_NAMES[sensor]} point ${n + 1}`, point, kind: "numbered",
          onMove: (way, gesture) => this.set({ ...this.value, [sensor]: this.value[sensor].with(n, shifted([point], way)[0]) }, gesture),
          onDelete: () => this.set({ rgb: this.value.rgb.toSpliced(n, 1), ir: this.value.ir.toSpliced(n, 1) }),
        });
        node.dataset.number = n + 1;
        return node;
      });
      keepingFocus(layer, () => fill(layer, handles, this.#loupes[sensor]));
    }
  }

  /** The surroundings of the point that has the focus, in a corner away from it. */
  #magnify(sensor) {
    const [x, y] = this.value[sensor][document.activeElement.dataset.key];
    const loupe = this.#loupes[sensor];
    const [width, height] = ["clientWidth", "clientHeight"].map((side) => MAGNIFICATION * this.stages[sensor].layer[side]);
    const middle = loupe.clientWidth / 2;
    loupe.classList.toggle("left", x > 0.5);
    Object.assign(loupe.style, {
      backgroundImage: `url("${this.#pictures[sensor]}")`,
      backgroundSize: `${width}px ${height}px`,
      backgroundPosition: `${middle - x * width}px ${middle - y * height}px`,
    });
  }
}
