// What was asked of training, and why it stopped.

import { figure, percent, some } from "./format.js";
import { link } from "./routes.js";

export const STOPPED = {
  tolerance: "Training stopped because the goal seemed to be met on the validation points.",
  time_limit: "The time limit ran out. Allow more time, or ask for less accuracy.",
  deadline: "The deadline passed. Set a later one, or ask for less accuracy.",
  max_evaluations: "The evaluations ran out. Allow more, or ask for less accuracy.",
  max_steps: "The steps ran out. Allow more, or ask for less accuracy.",
  stalled: "The error had stopped falling. Ask for less accuracy, or narrow the ranges.",
  diverged: "Training diverged. Lower the learning rate, or let Surro choose the optimiser.",
};

export const classifies = (target) => Boolean(target?.outputs[0].classes);

/** The tolerance that the service applies when no goal is given. */
export function usualTolerance(target) {
  if (!target || target.kind === "table") return null;
  return classifies(target) ? 0.002 : 1e-5;
}

/** To the training form, with an earlier job's tolerance and time limit filled in. */
export function againLink({ tolerance, time_limit }, query) {
  return link("train", null, { ...query, tolerance: typeof tolerance === "number" ? tolerance : null, time_limit });
}

function boundFor(goal, output) {
  return typeof goal === "object" ? (new Map(Object.entries(goal ?? {})).get(output) ?? null) : (goal ?? null);
}

export function toleranceFor(settings, target, output) {
  const bounded = [settings.max_abs_error, settings.max_rel_error].some((goal) => boundFor(goal, output) !== null);
  return boundFor(settings.tolerance, output) ?? (bounded ? null : usualTolerance(target));
}

/** The tolerances in force, without repeats. 0 asks for as low as time allows, and is no level to reach. */
export function tolerances(settings, target) {
  const each = (target?.outputs ?? [{}]).map(({ name }) => toleranceFor(settings, target, name));
  return [...new Set(each)].filter(Boolean);
}

/** Such as "NRMSE ≤ 1e-5 and largest error ≤ 0.01"; empty when there is no goal. */
export function goalText(settings, target) {
  const written = (goal) =>
    typeof goal === "object"
      ? some(Object.entries(goal).map(([name, bound]) => `${bound} (${name})`))
      : figure(goal, 6);
  const levels = tolerances(settings, target);
  const tolerance = classifies(target)
    ? `error rate ≤ ${percent(levels[0] ?? 0)}`
    : `NRMSE ≤ ${written(levels.length > 1 ? settings.tolerance : (levels[0] ?? 0))}`;
  const parts = [
    levels.length && tolerance,
    settings.max_abs_error && `largest error ≤ ${written(settings.max_abs_error)}`,
    settings.max_rel_error && `largest relative error ≤ ${written(settings.max_rel_error)}`,
  ];
  return parts.filter(Boolean).join(" and ");
}
