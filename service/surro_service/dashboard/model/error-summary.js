// A version's errors in plain words, and whether they are good enough.

import { h } from "../dom.js";
import { count, duration, figure, percent, plural, pointText, some } from "../format.js";
import { goalText, STOPPED, toleranceFor } from "../goal.js";
import { tiles } from "../parts/frames.js";
import { notice } from "../parts/states.js";

const MOST_OUTPUTS = 4;
export const MEASURED_ON = {
  fresh: "fresh points that training never saw",
  holdout: "points held out from training",
  cross_validation: "points, each predicted by a network that never saw it",
};

export function errorSummary(card) {
  const { metrics, tolerance_met: met } = card;
  const goal = goalText(card.settings, card.target);
  const body = [
    errorsInWords(metrics),
    met === false && [unproven(card), h("p", STOPPED[card.stop_reason])],
    h("p.muted", testInWords(metrics)),
  ];
  if (met === null) return notice("plain", `Version ${card.version} was trained with no goal to meet`, body);
  return notice(met ? "good" : "warn", `Version ${card.version} ${met ? "met" : "missed"} its goal: ${goal}`, body);
}

export function errorsInWords(metrics) {
  const worstFirst = Object.entries(metrics.outputs).sort(([, a], [, b]) => b.nrmse - a.nrmse);
  const others = worstFirst.length - MOST_OUTPUTS;
  return [
    worstFirst.slice(0, MOST_OUTPUTS).map(([name, errors]) => h("p", h("b", name), inWords(errors))),
    others > 0 && h("p", `For ${plural(others, "more output")} it is no worse.`),
  ];
}

/** Why a goal is missed though the measured error is within it. */
function unproven({ metrics, settings, target }) {
  for (const [name, { nrmse, nrmse_upper: upper }] of Object.entries(metrics.outputs)) {
    const tolerance = toleranceFor(settings, target, name);
    if (!tolerance || nrmse > tolerance || !(upper > tolerance)) continue;
    const within = `The NRMSE measured for ${name}, ${figure(nrmse)}, is within the tolerance.`;
    return h("p", `${within} But the goal goes by the upper bound, ${figure(upper)}, since a test can be lucky.`);
  }
  return null;
}

function testInWords({ points, method, held_out_by: columns, unseen_share: unseen }) {
  const sentences = [
    `Measured on ${count(points)} ${MEASURED_ON[method]}.`,
    columns?.length &&
      `Rows were held out in whole groups, by ${some(columns)}, ` +
        "so these are the errors on runs or levels that the table does not have.",
    unseen != null && `A feature that covers under ${percent(unseen, 2)} of the domain may have been missed.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function shareText(share) {
  return share > 0 && share < 1e-3 ? `1 part in ${count(Number((1 / share).toPrecision(2)))}` : percent(share, 2);
}

function inWords({ accuracy, rmse, nrmse, nrmse_upper: upper, max_abs_error: largest, max_abs_error_at: at }) {
  if (accuracy != null) return ` gets the right class ${percent(accuracy, 4)} of the time.`;
  const bound = upper == null ? "" : `, and with 95% confidence at most ${shareText(upper)}`;
  const typical = ` is typically off by ${figure(rmse, 2)}, which is ${shareText(nrmse)} of its spread${bound}.`;
  return `${typical} The largest error found is ${figure(largest, 2)}${at ? `, at ${pointText(at)}` : ""}.`;
}

/** The headline figures of one output. */
export function figures(card, output) {
  const errors = card.metrics.outputs[output];
  const linear = card.linear_fit?.outputs[output];
  const relative = errors.max_rel_error;
  const quality = card.classes
    ? [
        ["Accuracy", percent(errors.accuracy, 4), linear && `a linear fit gets ${percent(linear.accuracy, 4)}`],
        ["Cross-entropy", figure(errors.cross_entropy), "0 is certain and right"],
      ]
    : [
        [
          "Error (NRMSE)",
          figure(errors.nrmse, 2),
          linear ? `a linear fit gets ${figure(linear.nrmse, 2)}` : "RMSE over the spread",
        ],
        ["Typical error", figure(errors.rmse, 2), "RMSE, in the output's units"],
        [
          "Largest error",
          figure(errors.max_abs_error, 2),
          relative == null ? "in the output's units" : `relative: at worst ${percent(relative, 2)}`,
        ],
      ];
  const basis = card.target.rows ? plural(card.target.rows, "row") : plural(card.evaluations, "evaluation");
  return tiles([
    ...quality,
    ["Size", count(card.architecture.weights), "weights"],
    ["Trained in", duration(card.seconds), `on ${basis}`],
  ]);
}
