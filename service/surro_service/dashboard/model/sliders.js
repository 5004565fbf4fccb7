// Where the inputs that are not on an axis are held.

import { fill, h } from "../dom.js";
import { figure, plural } from "../format.js";
import { select } from "../parts/fields.js";
import { disclosure } from "../parts/frames.js";
import { shareOf, tidied, valueAt } from "./point.js";

const AT_FIRST = 12;

/** A control for each of the inputs whose indices are `held`. They write to `point`. */
export function sliders(card, held, point, changed) {
  const set = (at) => (value) => {
    point[at] = value;
    changed();
  };
  const controls = (indices) =>
    h(
      ".sliders",
      indices.map((at) => slider(card.inputs[at], point[at], set(at))),
    );
  const rest = held.slice(AT_FIRST);
  return [
    controls(held.slice(0, AT_FIRST)),
    rest.length > 0 && disclosure(plural(rest.length, "more input"), () => controls(rest)),
  ];
}

function slider(input, value, set) {
  const name = h("span.line", input.name);
  if (input.categories) {
    return h(
      "label",
      name,
      select([...input.categories.entries()], { value, onchange: ({ target }) => set(Number(target.value)) }),
    );
  }
  const range = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    value: shareOf(input, value),
    ariaLabel: input.name,
  });
  const shown = h("b");
  const show = (number) => fill(shown, (range.ariaValueText = figure(number, 6)));
  range.oninput = () => {
    const number = tidied(input, valueAt(input, Number(range.value)));
    show(number);
    set(number);
  };
  show(value);
  return h("label", name, shown, range);
}
