// Adding a camera by its addresses, with a test before it is saved.

import { ask, settingsPath } from "../api.js";
import { button, chip, field, fill, h, linkTo, notice, say } from "../dom.js";
import { paletteChoice } from "../palettes.js";
import { refresh, whyNoEdits } from "../site.js";
import { Stage } from "../stage.js";
import { explain } from "../try/refusals.js";
import { SENSORS, SENSOR_NAMES, clashingShapes, differentViews, plain, settingsFault } from "../words.js";

const EXAMPLES = { rgb: "rtsp://192.0.2.10/visible", ir: "rtsp://192.0.2.10/thermal" };
const STREAM_NAMES = { rgb: { name: "the RGB stream" }, ir: { name: "the thermal stream" } };
const BY_HAND = `[cameras.gate]
rgb_source = "${EXAMPLES.rgb}"
ir_source = "${EXAMPLES.ir}"`;

/** A URL that has no login of its own gets this one, escaped. */
function withLogin(address, user, password) {
  const login = [user, password].map(encodeURIComponent).join(":");
  return user ? address.replace(/^\w+:\/\/(?![^/]*@)/, (scheme) => `${scheme}${login}@`) : address;
}

function findingOf({ errors, refusal }) {
  const shapes = refusal && clashingShapes(refusal);
  if (shapes) return ["poor", `Both streams work. ${differentViews(shapes)} Add the camera, and then calibrate it.`];
  if (refusal) return ["bad", explain({ message: refusal }, STREAM_NAMES).text];
  const faults = SENSORS.filter((sensor) => errors[sensor]).map((sensor) => plain(`${sensor}: ${errors[sensor]}`));
  return faults.length ? ["bad", faults.join("\n")] : ["good", "The connection works."];
}

function preview(sensor, { pictures, errors } = { pictures: { sizes: {} }, errors: {} }) {
  const stage = new Stage();
  const [width, height] = pictures.sizes[sensor] ?? [];
  stage.show({ picture: pictures[sensor], alt: `${SENSOR_NAMES[sensor]} frame`, size: { width, height } });
  stage.note(pictures[sensor] ? "" : "No picture");
  const status = (errors[sensor] && "failed") || (width && (pictures[sensor] ? "ok" : "unusable"));
  return h("figure", stage.node, h("figcaption", SENSOR_NAMES[sensor], width && ` ${width} × ${height}`, status && chip(status)));
}

export function addView({ signal }) {
  const title = h("div.title", h("h1", h("a.faint", { href: "#live" }, "Cameras"), h("span.faint", "/"), "Add a camera"));
  const obstacle = whyNoEdits({ ofSources: true });
  if (obstacle) {
    return h("section.stack", title,
      h("div.card.empty", h("h2", obstacle), h("p", "Or add it to the cameras file, which the server follows:"), h("pre", BY_HAND)));
  }

  const text = (properties) => h("input", { spellcheck: false, autocapitalize: "off", autocomplete: "off", ...properties });
  const name = text({ required: true, maxLength: 200, placeholder: "gate", pattern: "(?!\\s*\\.{0,2}\\s*$).*" });
  const addresses = Object.fromEntries(SENSORS.map((sensor) => [sensor, text({ placeholder: EXAMPLES[sensor] })]));
  const [user, password] = [text(), text({ type: "password", autocomplete: "new-password" })];
  const palette = paletteChoice();
  const previews = h("div.pair");
  const finding = h("div", { role: "status" });
  const error = notice();
  const test = h("button.primary", "Test the connection");
  const add = button("", save);
  let running = new AbortController();
  let tested = null;

  function settings() {
    const given = SENSORS.map((sensor) => [`${sensor}_source`, withLogin(addresses[sensor].value.trim(), user.value, password.value)]);
    return Object.fromEntries([...given, ["palette", palette.value]].filter(([, value]) => value));
  }

  function show(connection, [tone, words] = connection ? findingOf(connection) : []) {
    tested = connection;
    fill(previews, SENSORS.map((sensor) => preview(sensor, connection)));
    fill(finding, words && h(`p.notice.${tone}`, words));
    const works = Boolean(connection) && tone !== "bad";
    add.hidden = !connection;
    say(add, works ? "Add the camera" : "Add it all the same").classList.toggle("primary", works);
    test.classList.toggle("primary", !works);
    say(error, "");
  }

  function forget(finding) {
    running.abort();
    running = new AbortController();
    show(undefined, finding);
    return AbortSignal.any([running.signal, signal]);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (SENSORS.every((sensor) => !addresses[sensor].value.trim())) return say(error, "Give at least one address.");
    const signal = forget(["plain", "Connecting…"]);
    try {
      show(await ask("settings/test", { method: "POST", json: settings(), signal }));
    } catch ({ message }) {
      if (!signal.aborted) show(undefined, ["bad", plain(message)]);
    }
  }

  async function save() {
    if (!name.reportValidity()) return;
    const camera = name.value.trim();
    try {
      await ask(settingsPath(camera), { method: "PATCH", json: settings(), headers: { "If-None-Match": "*" } });
      await refresh();
      location.hash = linkTo(clashingShapes(tested?.refusal ?? "") ? "calibrate" : "live", camera);
    } catch ({ message }) {
      say(error, settingsFault(message));
    }
  }

  show();
  return h("section.stack.narrow", title, h("div.with-form",
    h("form.card.stack", { onsubmit, oninput: ({ target }) => void (target === name || forget()) },
      field("Name", name),
      field("RGB address", addresses.rgb),
      field("Thermal address", addresses.ir, "A stream, a snapshot's URL, a device such as /dev/video0, or a video file. One alone works too."),
      h("div.halves", field("User", user), field("Password", password)),
      field("Thermal palette", palette),
      finding, h("div.row", test, add), error),
    previews));
}
