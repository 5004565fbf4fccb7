// A classifier's decision regions over two inputs, and where it is wrong.

import { dots, plot } from "../charts/chart.js";
import { classColour, classKey, css } from "../charts/colours.js";
import { map } from "../charts/map.js";
import { percent, pointText } from "../format.js";
import { colour } from "../theme.js";
import { pane } from "./pane.js";
import { nodeText } from "./planes.js";
import { named } from "./point.js";

export const likeliest = (probabilities) => probabilities.indexOf(Math.max(...probabilities));

export function regionPanes(card, samples) {
  const regions = pane("Decision regions", plot("Decision regions"));
  const tests = pane("Test points by true class; a cross is a mistake", plot("Test points by class"));

  const show = (slice) => {
    const { nodes, axes, predicted } = slice;
    const inputs = axes.map((at) => card.inputs[at]);
    const colours = predicted.map((row) => row && [...classColour(likeliest(row)), 40 + 160 * Math.max(...row)]);
    regions.show(() => map(inputs, { nodes, colours }), classKey(card.classes));
    regions.onHover(nodes, (at) => {
      const row = predicted[at];
      return `${nodeText(card, slice, at)}: ${row ? `${card.classes[likeliest(row)]} (${percent(Math.max(...row))})` : "no answer"}`;
    });
    tests.show(() => map(inputs, testPoints(card, samples, axes)));
  };
  return { elements: [regions.element, tests.element], show };
}

function testPoints(card, samples, [x, y]) {
  const data = samples.inputs.map((row, at) => ({
    x: row[x],
    y: row[y],
    row,
    actual: samples.actual[at][0],
    predicted: likeliest(samples.predicted[at]),
  }));
  const wrong = data.filter(({ actual, predicted }) => actual !== predicted);
  const cross = {
    pointStyle: "crossRot",
    pointRadius: 6,
    pointBorderWidth: 2,
    borderColor: colour("ink"),
    clip: false,
  };
  return {
    datasets: [
      dots("", wrong, colour("ink"), cross),
      dots(
        "",
        data,
        data.map(({ actual }) => css(classColour(actual), 0.85)),
        { pointRadius: 3, clip: false },
      ),
    ],
    tip: ({ raw }) => [
      `${card.classes[raw.actual]}, predicted as ${card.classes[raw.predicted]}`,
      pointText(named(card, raw.row)),
    ],
  };
}
