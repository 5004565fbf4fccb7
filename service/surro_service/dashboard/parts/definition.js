// What a target is, and what was left out of a table.

import { h } from "../dom.js";
import { count, names, plural, rangeText, some } from "../format.js";
import { notice } from "./states.js";
import { facts, longTable } from "./table.js";

export const KINDS = { formula: "Formula", table: "Table", python: "Python function" };

const INPUTS = [
  { title: "Input", cell: (input) => input.name },
  { title: "Range", cell: rangeText },
];

export const equations = (target) => target.outputs.map(({ name, formula }) => `${name} = ${formula}`).join("\n");

/** In one line. */
export function signature(target) {
  if (target.kind === "formula") return equations(target).replaceAll("\n", "; ");
  return `${names(target.inputs)} → ${names(target.outputs)}`;
}

export function definition(target) {
  const { classes } = target.outputs[0];
  return [
    target.description && h("p", target.description),
    target.kind === "formula" && h("pre", equations(target)),
    facts([
      target.kind !== "formula" && [KINDS[target.kind], `Gives ${names(target.outputs, 20)}`],
      target.rows != null && ["Rows", count(target.rows)],
      target.groups && ["Held out together", target.groups.length ? `Rows of one ${some(target.groups, 20)}` : "None"],
      classes && ["Classes", some(classes, 20)],
    ]),
    h(".framed", longTable(INPUTS, target.inputs)),
  ];
}

/** For a target or a preview. */
export function leftOut({ dropped_rows: rows, dropped_columns: columns }) {
  const where = (lines) =>
    lines?.length ? ` (line ${lines.slice(0, 5).join(", ")}${lines.length > 5 ? ", …" : ""})` : "";
  const items = [
    ...rows.map((each) => `${plural(each.count, "row")}: ${each.reason}${where(each.lines)}`),
    ...columns.map((each) => `The column ${each.name}: ${each.reason}`),
  ];
  return (
    items.length > 0 &&
    notice(
      "plain",
      "Left out of the table",
      h(
        "ul",
        items.map((item) => h("li", item)),
      ),
    )
  );
}
