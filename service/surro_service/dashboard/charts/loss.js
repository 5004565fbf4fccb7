// A job's loss curves on a log scale. The root of a mean squared loss is the NRMSE, the unit of the tolerance.

import { figure } from "../format.js";
import { colour } from "../theme.js";
import { axis, DASHED, line, plot } from "./chart.js";

const MARKED = 60; // up to so many points each get a dot

/** `update` takes any of `points`, `classifier`, `levels` (tolerances), `measured` and `along` ("step" or "seconds"). */
export function lossChart() {
  const element = plot("Loss curves on a log scale");
  element.classList.add("tall");
  const state = { along: "step" };
  return { element, update: (change) => element.show(() => describe(Object.assign(state, change))) };
}

function describe({ points, classifier, levels, measured, along }) {
  const curve = (label, field, stroke) => {
    const drawn = points.filter((point) => point[field] > 0); // neither null nor 0 has a place on a log scale
    const data = drawn.map((point) => ({ x: point[along], y: classifier ? point[field] : Math.sqrt(point[field]) }));
    return line(label, data, stroke, { pointRadius: data.length > MARKED ? 0 : 2.5, borderWidth: 1.75 });
  };
  const end = points.at(-1)?.[along] || 1;
  const level = (label, y, stroke, style) =>
    line(
      `${label} ${figure(y, 2)}`,
      [0, end].map((x) => ({ x, y })),
      stroke,
      style,
    );
  const datasets = [
    curve("Validation", "validation_loss", colour("second")),
    curve("Training", "train_loss", colour("accent")),
    ...levels.map((y) => level("Tolerance", y, colour("good"), DASHED)),
    ...(measured > 0
      ? [level("Final, on unseen points", measured, colour("muted"), { borderDash: [2, 3], borderWidth: 1.5 })]
      : []),
  ].filter(({ data }) => data.length);
  const values = datasets.flatMap(({ data }) => data.map(({ y }) => y));
  const [lowest, highest] = values.length ? [Math.min(...values), Math.max(...values)] : [0.1, 1];
  return {
    datasets,
    legend: true,
    x: axis(along === "step" ? "Step" : "Seconds", { min: 0, max: end, ticks: along === "step" && { precision: 0 } }),
    y: axis(classifier ? "Cross-entropy" : "NRMSE", {
      log: true,
      min: 10 ** Math.floor(Math.log10(lowest / 1.2)),
      max: 1.5 * highest,
    }),
  };
}
