// Making elements. All text goes in as text: labels, file names and camera names are not ours.

export const byId = (id) => document.getElementById(id);

/** `h("p.note", { role: "alert" }, "text")`. The properties may be left out; so may a child, as false. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(made, children.shift());
  return fill(made, ...children);
}

export function fill(place, ...children) {
  place.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return place;
}

export function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, ...children);
}

/** Screen readers announce an alert each time that it is set, so the same text is not set twice. */
export function say(place, text) {
  if (place.textContent !== text) place.textContent = text;
  return place;
}

export function setStatus(chip, status) {
  chip.dataset.status = status;
  return say(chip, status);
}

export const chip = (status) => setStatus(h("span.chip"), status);
export const notice = (kind = "bad") => h(`p.notice.${kind}`, { role: "alert" });
export const button = (text, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, text);
export const field = (text, control, hint) => h("label.field", h("span", text), control, hint && h("small", hint));
export const linkTo = (view, name) => `#${view}/${encodeURIComponent(name)}`;
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Runs `rebuild`, and gives the focus back to the element that has the same `data-key` as before. */
export function keepingFocus(place, rebuild) {
  const key = place.contains(document.activeElement) && document.activeElement.dataset.key;
  rebuild();
  if (key) focusOn(place, key);
}

export const focusOn = (place, key) => place.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });

export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

/** Whether the user agrees to `action`. */
export async function confirmed(question, consequence, action) {
  const dialog = h("dialog.card", h("form.stack", { method: "dialog" }, h("h2", question), h("p", consequence),
    h("div.tools", h("button", "Cancel"), h("button.danger", { value: "yes" }, action))));
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((closed) => (dialog.onclose = closed));
  dialog.remove();
  return dialog.returnValue === "yes";
}

/** Buttons of which one is pressed. `choices` maps values to their texts. */
export function switcher(label, choices, chosen, onChoice) {
  const buttons = Object.entries(choices).map(([value, text]) => {
    const made = button(text, () => {
      buttons.forEach((each) => (each.ariaPressed = each === made));
      onChoice(value);
    });
    made.ariaPressed = value === chosen;
    return made;
  });
  return h("div.switcher", { role: "group", ariaLabel: label }, buttons);
}
