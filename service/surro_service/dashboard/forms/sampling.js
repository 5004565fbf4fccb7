// How a table's rows were made: which of them belong together, and in what ranges they were sampled.

import { fill, h } from "../dom.js";
import { figure } from "../format.js";
import { applyOnEnter, numberIn, numberInput } from "../parts/fields.js";

const GROUPS_HINT =
  "Rows that agree in the ticked columns, such as one run's, are held out together. With no tick, Surro finds them.";

/** Drawing the same controls again would take the focus from them. */
const differ = (before, now) => before.length !== now.length || before.some(({ name }, at) => name !== now[at].name);

/** `reference` gives what the server knows a column by. */
export function samplingForm(reference, changed) {
  const [groups, ranges] = [h(".row", { role: "group", ariaLabel: "Groups" }), h("div")];
  const none = h("input", { type: "checkbox", onchange: () => choose(none) });
  const boxes = new Map(); // by column; kept while the column is an output, or has no range
  const ends = new Map();
  let grouping = [];
  let numeric = [];

  const choose = (box) => {
    for (const other of box === none ? boxes.values() : [none]) other.checked = false;
    changed();
  };
  const boxOf = ({ name }) => {
    const make = () => h("input", { type: "checkbox", ariaLabel: `Group by ${name}`, onchange: () => choose() });
    return boxes.get(name) ?? boxes.set(name, make()).get(name);
  };
  const endsOf = ({ name }) => {
    const make = (end) =>
      numberInput({ ariaLabel: `${name} sampled ${end}`, onchange: changed, onkeydown: applyOnEnter });
    return ends.get(name) ?? ends.set(name, ["from", "to"].map(make)).get(name);
  };
  /** An end that is left empty stays where the rows have it. */
  const rangeOf = (column) => {
    const given = endsOf(column).map(numberIn);
    if (given.every((end) => end === undefined)) return [];
    return [`${reference(column)}=${given[0] ?? column.low}:${given[1] ?? column.high}`];
  };

  return {
    element: h(
      "details",
      h("summary", "How the rows were sampled"),
      h(
        ".stack",
        h("p.muted", GROUPS_HINT),
        groups,
        h("p.muted", "The ranges that were sampled, if the rows do not show them."),
        ranges,
      ),
    ),
    /** `uses` gives a column's present role, which the last preview may not know yet. */
    fields: (uses) => ({
      groups: none.checked
        ? ["none"]
        : grouping.filter((column) => boxOf(column).checked && !uses(column).startsWith("output")).map(reference),
      bounds: numeric.filter((column) => uses(column) === "input").flatMap(rangeOf),
    }),
    show({ columns, inputs, bounded }) {
      const candidates = columns.filter(({ use }) => use !== "output");
      if (differ(grouping, candidates)) {
        const labels = candidates.map((column) => h("label.check", boxOf(column), column.name));
        fill(groups, labels, h("label.check", none, "No groups"));
      }
      grouping = candidates;

      const before = numeric;
      numeric = inputs
        .filter(({ categories }) => !categories)
        .map(({ name, low, high }) => {
          const known = bounded.includes(name) && before.find((column) => column.name === name);
          return known || { ...columns.find((column) => column.name === name), low, high };
        });
      for (const column of numeric)
        endsOf(column).forEach((end, at) => (end.placeholder = figure(at ? column.high : column.low, 15)));
      if (differ(before, numeric))
        fill(
          ranges,
          numeric.map((column) => h(".range", h("code", column.name), endsOf(column))),
        );
    },
  };
}
