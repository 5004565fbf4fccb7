// The controls of forms.

import { h } from "../dom.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
let made = 0;

export function field(label, control, hint) {
  control.id = `field-${++made}`;
  const help = hint && h("small", { id: `${control.id}-hint` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h(".field", h("label", { htmlFor: control.id }, label), control, help);
}

/** `choices` are values, or pairs of a value and its label. */
export function select(choices, properties = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const options = pairs.map(([value, label]) => h("option", { value }, label));
  return Object.assign(h("select", options), properties);
}

export function textInput(properties = {}) {
  return h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: false, ...properties });
}

/** A text field, since one of type "number" drops a typed comma, and so reads 1,5 as 15. */
export function numberInput(properties = {}) {
  const input = textInput(properties);
  input.classList.add("number");
  input.addEventListener("input", () => {
    const readable = !input.value.trim() || numberIn(input) !== undefined;
    input.setCustomValidity(readable ? "" : "Write a number, such as 0.25 or 1e-6.");
  });
  return input;
}

/** Undefined when the field holds no number. */
export function numberIn(input) {
  const text = input.value.trim().replaceAll("−", "-");
  return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** Buttons of which one is pressed. `choices` are pairs of a value and its label. */
export function segments(label, choices, chosen, onchoose) {
  const buttons = choices.map(([value, text]) => {
    const onclick = () => {
      buttons.forEach((button, at) => (button.ariaPressed = String(choices[at][0] === value)));
      onchoose(value);
    };
    return h("button", { type: "button", ariaPressed: String(value === chosen), onclick }, text);
  });
  return h(".segments", { role: "group", ariaLabel: label }, buttons);
}

/** Enter would otherwise submit the form. */
export function applyOnEnter(event) {
  if (event.key !== "Enter") return;
  event.preventDefault();
  event.target.blur();
  event.target.focus();
}
