// The name, the goal and the time for a job.

import { fill, h } from "../dom.js";
import { figure } from "../format.js";
import { classifies, usualTolerance } from "../goal.js";
import { field, numberIn, numberInput, textInput } from "../parts/fields.js";
import { disclosure } from "../parts/frames.js";
import { load } from "../parts/states.js";
import { optionsForm } from "./options.js";

const SECONDS = 30; // so that a first model is there within a minute

/** The values to start with come from the address. */
export function settingsForm({ model = "", tolerance: level = "", time_limit: limit = SECONDS }) {
  const name = textInput({
    value: model,
    pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}",
    title: "Up to 64 letters, digits, _ . and -, beginning with a letter or a digit",
  });
  const tolerance = numberInput({ value: level });
  const seconds = numberInput({ value: limit, required: true });
  const meaning = h("span");
  let options;

  const more = disclosure("More settings", () => load(async () => (options = await optionsForm()).element));
  const element = h(
    ".stack",
    field("Tolerance", tolerance, meaning),
    field("Time limit in seconds", seconds, "Training stops sooner if the tolerance is met."),
    field("Model name", name, "Under a name that is in use, the model becomes a new version."),
    more,
  );
  element.addEventListener("invalid", ({ target }) => (more.open ||= more.contains(target)), true);
  return {
    element,
    name: () => name.value || name.placeholder,
    request: () => ({ tolerance: numberIn(tolerance), time_limit: numberIn(seconds), ...options?.request() }),
    /** Shows the defaults that go with a target. */
    suggest(target) {
      name.placeholder =
        target.name
          .replace(/[^\w.-]+/g, "_")
          .replace(/^[_.-]+/, "")
          .slice(0, 64) || "model";
      tolerance.placeholder = usualTolerance(target) ? figure(usualTolerance(target)) : "As good as the data allow";
      const typical = "The typical error to reach, as a share of the output's spread (NRMSE): 0.01 is 1%.";
      fill(meaning, classifies(target) ? "The share of points that may get the wrong class." : typical);
    },
  };
}
