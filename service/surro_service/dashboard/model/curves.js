// An output, or each class's probability, along one input, and its error there.

import { axis, DASHED, dots, inputAxis, line, plot } from "../charts/chart.js";
import { classColour, classKey, css } from "../charts/colours.js";
import { gaps } from "../charts/map.js";
import { colour } from "../theme.js";
import { pane } from "./pane.js";

export function curvePanes(card, samples, output) {
  const { name } = card.outputs[output];
  const model = pane(card.classes ? "Probability of each class" : `Predicted ${name}`, plot(`Curve of ${name}`));
  const exact = card.target.kind === "formula" && !card.classes;
  const error = pane(
    exact ? "Error: predicted − true" : "Error at the test points, wherever their other inputs lie",
    plot("Error curve"),
  );

  const show = ({ axes: [along], nodes: [xs], predicted, lower, upper, truth }) => {
    const input = card.inputs[along];
    const series = (rows, column) => xs.map((x, at) => ({ x, y: rows[at]?.[column] ?? null }));
    const tested = (value) =>
      samples.inputs.map((row, at) => ({ x: row[along], y: value(samples.predicted[at], samples.actual[at]) }));
    const marks = { showLine: !input.categories, pointRadius: input.categories ? 5 : lonePoints(predicted) };
    const chart = (title, datasets, others) => () => ({
      x: inputAxis(input),
      y: axis(title),
      datasets: datasets(),
      ...others,
    });

    const underlay = gaps(xs, predicted);
    if (card.classes) {
      const curves = () =>
        card.classes.map((label, at) => line(label, series(predicted, at), css(classColour(at)), marks));
      model.show(chart("Probability", curves, { underlay }), classKey(card.classes));
      const doubts = () => [
        dots(
          "",
          tested((row, [actual]) => 1 - row[actual]),
          colour("second", 0.6),
        ),
      ];
      return error.show(chart("Probability given to wrong classes", doubts));
    }
    const band = input.categories ? { showLine: false, pointStyle: "line", pointRadius: 8 } : { borderWidth: 0 };
    const curves = () =>
      [
        truth && line("True", series(truth, output), colour("second"), DASHED),
        line("Model", series(predicted, output), colour("accent"), { ...marks, borderWidth: 2.5 }),
        !truth &&
          card.inputs.length === 1 &&
          dots(
            "Test points",
            tested((_, actual) => actual[output]),
            colour("second", 0.7),
          ),
        lower &&
          line("95% interval", series(lower, output), colour("accent", input.categories ? 1 : 0.18), {
            ...band,
            fill: !input.categories && "+1",
          }),
        upper && line("", series(upper, output), colour("accent"), band),
      ].filter(Boolean);
    model.show(chart(name, curves, { legend: true, underlay }));

    const differences = truth?.map((row, at) =>
      predicted[at] && row[output] !== null ? [predicted[at][output] - row[output]] : null,
    );
    const errors = () => [
      differences
        ? line("", series(differences, 0), colour("second"))
        : dots(
            "",
            tested((row, actual) => row[output] - actual[output]),
            colour("second", 0.6),
          ),
    ];
    return error.show(chart("Error", errors));
  };
  return { elements: [model.element, error.element], show };
}

/** A node with no neighbour that the model answers has no line to be seen by. */
function lonePoints(rows) {
  return rows.map((_, at) => (rows[at - 1] || rows[at + 1] ? 0 : 2.5));
}
