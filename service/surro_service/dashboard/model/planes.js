// A numeric output over two inputs, and its error map.

import { dots, plot } from "../charts/chart.js";
import { css, errorRamp, valueRamp } from "../charts/colours.js";
import { map } from "../charts/map.js";
import { surface } from "../charts/surface.js";
import { figure, pointText } from "../format.js";
import { colour } from "../theme.js";
import { pane } from "./pane.js";
import { named } from "./point.js";

export function planePanes(card, samples, output, shape) {
  const { name } = card.outputs[output];
  const model = pane(`Predicted ${name}`, shape === "surface" ? surface(`Surface of ${name}`) : plot(`Map of ${name}`));
  const exact = card.target.kind === "formula";
  const error = pane(
    exact ? "Error: predicted − true" : "Error at the test points, wherever their other inputs lie",
    plot("Error map"),
  );

  const show = (slice) => {
    const { nodes, axes, predicted, truth } = slice;
    const inputs = axes.map((at) => card.inputs[at]);
    const flat = (target, label, values, ramp) => {
      target.show(
        () => map(inputs, { nodes, colours: values.map((value) => (value === null ? null : ramp.of(value))) }),
        ramp.key,
      );
      target.onHover(
        nodes,
        (at) =>
          `${nodeText(card, slice, at)}: ${values[at] === null ? "no answer" : `${label} ${figure(values[at], 6)}`}`,
      );
    };
    const values = predicted.map((row) => row && row[output]);
    const ramp = valueRamp(slice.refused < 1 ? values : [0]);
    if (shape === "surface") model.show({ inputs, nodes, values, ramp }, ramp.key);
    else flat(model, `${name} =`, values, ramp);

    if (!truth) return errorPoints(error, card, samples, output, axes);
    const errors = values.map((value, at) =>
      value === null || truth[at][output] === null ? null : value - truth[at][output],
    );
    return flat(error, "off by", errors, errorRamp(errors));
  };
  return { elements: [model.element, error.element], show };
}

export function nodeText(card, { axes, nodes: [xs, ys] }, at) {
  const inputs = axes.map((index) => card.inputs[index]);
  return pointText(named({ inputs }, [xs[at % xs.length], ys[Math.floor(at / xs.length)]]));
}

/** The largest errors are drawn last and largest, so that no other point hides them. */
function errorPoints(target, card, samples, output, axes) {
  const data = samples.inputs
    .map((row, at) => ({
      x: row[axes[0]],
      y: row[axes[1]],
      row,
      error: samples.predicted[at][output] - samples.actual[at][output],
    }))
    .sort((a, b) => Math.abs(a.error) - Math.abs(b.error));
  const ramp = errorRamp(data.map(({ error }) => error));
  const tip = ({ raw }) => [`Off by ${figure(raw.error)}`, pointText(named(card, raw.row))];
  const describe = () => {
    const pointRadius = data.map(({ error }) => 3 + (ramp.high && (3 * Math.abs(error)) / ramp.high));
    const style = { pointRadius, pointBorderWidth: 0.5, borderColor: colour("muted", 0.5), clip: false };
    const datasets = [
      dots(
        "",
        data,
        data.map(({ error }) => css(ramp.of(error))),
        style,
      ),
    ];
    return map(
      axes.map((at) => card.inputs[at]),
      { datasets, tip },
    );
  };
  target.show(describe, ramp.key);
}
