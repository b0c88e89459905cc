// Files that are dropped anywhere on the page.

const THERMAL_NAME = /(^|[^a-z])(ir|infrared|thermal|lwir)([^a-z]|$)/i;

function bySensor({ dataTransfer, target }) {
  const [first, second, third] = dataTransfer.files;
  if ([...dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    throw new Error("That is a folder. Open it, and drop one RGB frame and one thermal frame.");
  }
  if (third) throw new Error(`Those are ${dataTransfer.files.length} files. Drop one RGB frame and one thermal frame.`);
  const guess = THERMAL_NAME.test(first.name) ? "ir" : "rgb";
  if (second) return guess === "ir" ? { rgb: second, ir: first } : { rgb: first, ir: second };
  return { [target.closest?.("#rgb-stage, #ir-stage, .drop")?.id.split("-")[0] ?? guess]: first };
}

/** `onFiles` gets them by sensor, and `onRefusal` gets a sentence. */
export function acceptDrops(onFiles, onRefusal) {
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  addEventListener("dragleave", () => highlight(false));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("drop", (event) => {
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    highlight(false);
    location.hash = "try";
    try {
      onFiles(bySensor(event));
    } catch (error) {
      onRefusal(error.message);
    }
  });
}
