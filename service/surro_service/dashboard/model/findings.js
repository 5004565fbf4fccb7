// What training found that should temper trust in a version.

import { h } from "../dom.js";
import { count, figure, NONE, plural, pointText, score } from "../format.js";
import { leftOut } from "../parts/definition.js";
import { disclosure } from "../parts/frames.js";
import { notice } from "../parts/states.js";
import { longTable } from "../parts/table.js";

const OUTLIERS = [
  { title: "Line in the file", cell: ({ line }) => (line == null ? NONE : count(line)) },
  { title: "Row (of those used)", cell: ({ row }) => count(row + 1) },
  { title: "Inputs", kind: "minor", cell: ({ inputs }) => pointText(inputs) },
  { title: "Output", cell: ({ output }) => output },
  { title: "In the table", kind: "figure", cell: ({ value }) => figure(value, 6) },
  { title: "Predicted", kind: "figure", cell: ({ predicted }) => figure(predicted, 6) },
];

/** The card's warnings name the inputs that give an output away. A job may have `more`. */
export function findings(card, more = []) {
  const warnings = [...new Set([...card.warnings, ...more])];
  const notices = [
    warnings.length > 0 &&
      notice(
        "warn",
        plural(warnings.length, "warning"),
        h(
          "ul",
          warnings.map((text) => h("li", text)),
        ),
      ),
    card.linear_fit && againstLinear(card),
    card.failures && failures(card.failures),
    card.outlier_count > 0 && outliers(card),
    leftOut(card.target),
  ];
  return h(".findings", notices);
}

function againstLinear({ metrics, linear_fit: linear }) {
  const error = ({ nrmse, accuracy }) => nrmse ?? 1 - accuracy;
  const text = `A linear fit, measured in the same way, gets ${score(linear)} against this model's ${score(metrics)}.`;
  return error(metrics) >= 0.95 * error(linear) && notice("plain", "A linear fit does about as well", h("p", text));
}

export function failures({ count: calls, example_inputs: inputs, example_error: error }) {
  const example = h("p", `One of them, at ${pointText(inputs)}, said:`);
  return notice("warn", `${plural(calls, "call")} to the function gave no value`, example, h("pre", error));
}

function outliers({ outlier_count: total, outliers: listed }) {
  const summary = listed.length < total ? `Show the first ${count(listed.length)}` : "Show them";
  return notice(
    "warn",
    `${plural(total, "value")} in the table may be wrong (outliers)`,
    disclosure(summary, () => longTable(OUTLIERS, listed)),
  );
}
