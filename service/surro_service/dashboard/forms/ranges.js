// The range of each input of a formula.

import { fill, h } from "../dom.js";
import { numberIn, numberInput } from "../parts/fields.js";

const CONSTANTS = new Map([
  ["pi", "3.14159…"],
  ["π", "3.14159…"],
  ["e", "2.71828…"],
  ["tau", "2π"],
]);

/** `known` are inputs to start with. A name keeps its range while it is out of the formula. */
export function rangesForm(known) {
  const element = h(".stack");
  const rows = new Map(known.map((input) => [input.name, rangeRow(input)]));
  // tau is more often a time constant than 2π, so it starts as an input, unless the original did not have it as one.
  const constant = new Set([...CONSTANTS.keys()].filter((name) => (known.length ? !rows.has(name) : name !== "tau")));
  let found = [];

  const names = () => {
    const used = found.filter((name) => !constant.has(name));
    const first = known.map(({ name }) => name).filter((name) => used.includes(name));
    return [...new Set([...first, ...used])];
  };
  const rowOf = (name) => rows.get(name) ?? rows.set(name, rangeRow({ name, low: 0, high: 1 })).get(name);
  const switchOf = (name) => {
    const onchange = ({ target }) => {
      constant[target.checked ? "add" : "delete"](name);
      drawRanges();
    };
    const box = h("input", { type: "checkbox", checked: constant.has(name), onchange });
    return h("label.check", box, `${name} is the constant ${CONSTANTS.get(name)}`);
  };
  const [ranges, switches] = [h("div"), h(".row")];
  const drawRanges = () => {
    const head = h(
      ".range.head",
      { ariaHidden: "true" },
      ["Input", "From", "To", ""].map((title) => h("span", title)),
    );
    const waiting = h("p.placeholder", "Its inputs appear here as you type, for you to give each a range.");
    fill(ranges, names().length ? [head, names().map((name) => rowOf(name).element)] : waiting);
  };
  fill(element, ranges, switches);

  return {
    element,
    names,
    inputs: () => names().map((name) => rowOf(name).input()),
    show(all) {
      found = all;
      drawRanges();
      fill(switches, found.filter((name) => CONSTANTS.has(name)).map(switchOf));
    },
  };
}

function rangeRow({ name, low, high, scale }) {
  const from = numberInput({ value: low, required: true, ariaLabel: `${name} from` });
  const to = numberInput({ value: high, required: true, ariaLabel: `${name} to` });
  const log = h("input", { type: "checkbox", checked: scale === "log", ariaLabel: `${name} on a log scale` });
  const unticked = scale === "linear" ? scale : null;
  return {
    element: h(".range", h("code", name), from, to, h("label.check", log, "log")),
    input: () => ({ name, low: numberIn(from), high: numberIn(to), scale: log.checked ? "log" : unticked }),
  };
}
