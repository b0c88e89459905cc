// The server's terms, in the page's words.

export const SENSORS = ["rgb", "ir"];
export const SENSOR_NAMES = { rgb: "RGB", ir: "Thermal" };

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

/** The API starts a message with the field that it is about: "ir: …". */
export function plain(message) {
  const [, sensor, cause] = message.match(/^(?:(rgb|ir)(?:_source)?: |(?:rgb, ir|body|camera|history|id|marks|revision|If-[\w-]+): )?(.*)$/s);
  const text = cause.replace(/\brgb\b(?!_)/g, "RGB").replace(/\bir\b(?!_)/g, "thermal");
  return sensor ? `${SENSOR_NAMES[sensor]}: ${sentence(text)}` : sentence(text);
}

/** The sizes of a thermal and an RGB frame that were refused for their shapes, if that is the cause. */
export const clashingShapes = (message) => message.match(/is (\S+) and the RGB frame (\S+), so they seem/)?.slice(1);

export const differentViews = ([ir, rgb]) => `Thermal is ${ir} and RGB is ${rgb}, so they seem to show different views.`;

/** A fault in a camera's settings, without the place in a file that was never written. */
export const settingsFault = (message) =>
  plain(message.replace(/^body: .*?: cameras\..+?[.:] ?(?=zones|lines|masks|heat|[a-z_]+:)/, "").replace(/ \(at line \d+\)/g, ""));

export const clock = (time) => new Date(time).toLocaleTimeString();
