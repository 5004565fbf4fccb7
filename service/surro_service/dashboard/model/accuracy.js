// The test points: real against predicted, and the residuals; for a classifier, what it takes for what.

import { axis, DASHED, dots, line, plot } from "../charts/chart.js";
import { h } from "../dom.js";
import { count, figure, plural, pointText } from "../format.js";
import { card as frame } from "../parts/frames.js";
import { table } from "../parts/table.js";
import { colour } from "../theme.js";
import { named } from "./point.js";
import { likeliest } from "./regions.js";

const MOST_CLASSES = 12;

export function accuracy(card, samples, output) {
  const shown = samples.inputs.length;
  const all = card.metrics.points;
  const remark = h(
    "span.muted",
    shown < all ? `${count(shown)} of ${count(all)} test points` : plural(shown, "test point"),
  );
  if (card.classes) return frame("Real against predicted", remark, confusion(card.classes, samples));

  const { name, scale } = card.outputs[output];
  const points = samples.inputs.map((row, at) => ({
    row,
    actual: samples.actual[at][output],
    predicted: samples.predicted[at][output],
  }));
  const values = points.flatMap(({ actual, predicted }) => [actual, predicted]);
  const ends = [Math.min(...values), Math.max(...values)];
  const log =
    ends[0] > 0 &&
    (scale === "log" || (scale !== "linear" && ends[1] > 1e4 * ends[0] && card.architecture.outputs[name] === "log"));
  const margin = 0.03 * (ends[1] - ends[0]);
  const range = log || !margin ? { log } : { min: ends[0] - margin, max: ends[1] + margin };
  const tip = ({ raw }) =>
    raw.row && [
      `True ${figure(raw.actual, 8)}, predicted ${figure(raw.predicted, 8)}`,
      pointText(named(card, raw.row)),
    ];
  const scatter = (label, x, y, place, ideal) =>
    plot(label).show(() => ({
      x: axis(x, range),
      y: y(),
      tip,
      datasets: [
        line(
          "",
          ends.map((end) => ({ x: end, y: ideal(end) })),
          colour("muted"),
          { ...DASHED, borderWidth: 1 },
        ),
        dots(
          "",
          points.map((point) => ({ ...point, ...place(point) })),
          colour("accent", 0.5),
        ),
      ],
    }));
  const parity = scatter(
    "Real against predicted",
    `True ${name}`,
    () => axis("Predicted", range),
    ({ actual, predicted }) => ({ x: actual, y: predicted }),
    Number,
  );
  const residuals = scatter(
    "Residuals",
    `Predicted ${name}`,
    () => axis("Predicted − true"),
    ({ actual, predicted }) => ({ x: predicted, y: predicted - actual }),
    () => 0,
  );
  return [frame("Real against predicted", null, parity), frame("Residuals", remark, residuals)];
}

/** A confusion matrix of the commonest classes. */
function confusion(classes, samples) {
  const counts = new Map();
  samples.actual.forEach(([actual], at) => {
    const row =
      counts.get(actual) ??
      counts
        .set(
          actual,
          classes.map(() => 0),
        )
        .get(actual);
    row[likeliest(samples.predicted[at])] += 1;
  });
  const total = (index) => counts.get(index)?.reduce((sum, each) => sum + each) ?? 0;
  const kept = [...classes.keys()]
    .sort((a, b) => total(b) - total(a))
    .slice(0, MOST_CLASSES)
    .sort((a, b) => a - b);
  const cell = (predicted) => (actual) => {
    const points = counts.get(actual)?.[predicted] ?? 0;
    return points ? h(`span.badge.${actual === predicted ? "good" : "bad"}`, count(points)) : h("span.muted", "0");
  };
  const columns = [
    { title: "True ↓  Predicted →", cell: (actual) => classes[actual] },
    ...kept.map((predicted) => ({ title: classes[predicted], kind: "figure", cell: cell(predicted) })),
  ];
  return [
    table(columns, kept),
    kept.length < classes.length && h("p.caption", `The ${MOST_CLASSES} commonest of ${classes.length} classes.`),
  ];
}
