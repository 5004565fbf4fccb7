// The first tab of a model: how good it is, in words, figures and plots.

import { get, versionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { field, select } from "../parts/fields.js";
import { accuracy } from "./accuracy.js";
import { errorSummary, figures } from "./error-summary.js";
import { explorer } from "./explorer.js";
import { findings } from "./findings.js";
import { typicalPoints } from "./point.js";
import { predictForm } from "./predict-form.js";
import { sensitivity } from "./sensitivity.js";

export async function overview({ card, signal }) {
  const samples = await get(versionPath(card, "/samples"), {}, signal);
  const plots = h(".stack");
  const show = (output) =>
    fill(
      plots,
      figures(card, card.outputs[output].name),
      explorer(card, samples, output, signal),
      h(".columns", accuracy(card, samples, output), sensitivity(card, output)),
    );
  const picker = select(
    card.outputs.map(({ name }, at) => [at, name]),
    { onchange: () => show(Number(picker.value)) },
  );
  show(0);
  return [
    errorSummary(card),
    findings(card),
    card.outputs.length > 1 && h(".row", field("Output shown", picker)),
    plots,
    predictForm(card, typicalPoints(card, samples)[0], signal),
  ];
}
