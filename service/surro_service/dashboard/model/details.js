// All that a card says of how a version was made.

import { h } from "../dom.js";
import { count, duration, figure, moment, percent } from "../format.js";
import { goalText } from "../goal.js";
import { definition } from "../parts/definition.js";
import { card as frame } from "../parts/frames.js";
import { facts, longTable } from "../parts/table.js";
import { MEASURED_ON } from "./error-summary.js";

const ERRORS = [
  ["NRMSE", "nrmse", figure],
  ["NRMSE at most (95%)", "nrmse_upper", figure],
  ["RMSE", "rmse", figure],
  ["R²", "r2", (value) => figure(value, Math.min(Math.max(2 - Math.floor(Math.log10(1 - value)), 3), 16))],
  ["Largest error", "max_abs_error", figure],
  ["Largest relative error", "max_rel_error", percent],
  ["NRMSE of derivatives", "jacobian_nrmse", figure],
  ["Accuracy", "accuracy", (value) => percent(value, 4)],
  ["Cross-entropy", "cross_entropy", figure],
];
const TRIALS = [
  {
    title: "Hidden layers",
    cell: ({ hidden, chosen }) => `${hidden.join(" × ") || "none"}${chosen ? " (chosen)" : ""}`,
  },
  { title: "Steps", kind: "figure", cell: ({ steps }) => count(steps) },
  { title: "Training loss", kind: "figure", cell: (trial) => figure(trial.train_loss) },
  { title: "Validation loss", kind: "figure", cell: (trial) => figure(trial.validation_loss) },
];

/** Pairs of a title and its text, for the errors that were measured. */
export function errorFacts(errors) {
  return ERRORS.filter(([, name]) => errors[name] != null).map(([title, name, text]) => [title, text(errors[name])]);
}

function networks({ members }) {
  const shape = ({ hidden, activations }) =>
    hidden.length ? `${hidden.join(" × ")} (${activations.join(", ")})` : "linear";
  const alike = [...Map.groupBy(members, shape)];
  return alike.map(([text, { length }]) => (length > 1 ? `${length} of ${text}` : text)).join("\n");
}

/** Nested settings, one a line, indented. */
function outline(settings, indent = "") {
  return Object.entries(settings).flatMap(([name, value]) => {
    const label = `${indent}${name}:`;
    if (value?.constructor === Object) return [label, ...outline(value, `${indent}  `)];
    return `${label} ${typeof value === "string" ? value : JSON.stringify(value)}`;
  });
}

export function trainingFacts(card) {
  return [
    ["Goal", goalText(card.settings, card.target) || "None"],
    ["Stopped by", card.stop_reason.replace("_", " ")],
    ["Measured on", `${count(card.metrics.points)} ${MEASURED_ON[card.metrics.method]}`],
    ["Networks", networks(card.architecture)],
    ["Weights", count(card.architecture.weights)],
    ["Choices", outline(card.used).join("\n")],
    ["Evaluations", count(card.evaluations)],
    ["Time", `${duration(card.seconds)} (${duration(card.cpu_seconds)} of CPU)`],
    ["Seed", String(card.seed)],
    ["Made", `${moment(card.created_at)}, by Surro ${card.surro_version}`],
  ];
}

export function details({ card }) {
  const errorsOf = ({ name }) => card.metrics.outputs[name];
  const measured = ERRORS.filter(([, name]) => card.outputs.some((output) => errorsOf(output)[name] != null));
  const columns = [
    { title: "Output", cell: ({ name }) => name },
    ...measured.map(([title]) => ({
      title,
      kind: "figure",
      cell: (output) => new Map(errorFacts(errorsOf(output))).get(title),
    })),
  ];
  return [
    frame("Errors", null, longTable(columns, card.outputs)),
    h(
      ".columns",
      frame(`Target: ${card.target.name}`, null, definition(card.target)),
      frame("Training", null, facts(trainingFacts(card))),
    ),
    card.trials.length > 0 && frame("Networks tried", null, longTable(TRIALS, card.trials)),
  ];
}
