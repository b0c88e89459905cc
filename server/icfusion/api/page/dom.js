// All text goes in as text: labels, file names and camera names are not ours.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function setStatus(chip, status) {
  chip.textContent = chip.dataset.status = status;
  return chip;
}

/** Screen readers announce an alert each time that it is set. */
export function say(place, text) {
  if (place.textContent !== text) place.textContent = text;
}
