// A version's errors on a table that it has never seen.

import { post, versionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count, names, percent, plural, score } from "../format.js";
import { readingForm } from "../forms/reading.js";
import { card as frame, tiles } from "../parts/frames.js";
import { coalesced, notice } from "../parts/states.js";
import { errorsInWords } from "./error-summary.js";

export function validation({ card, signal }) {
  const [errors, result] = [h("div"), h(".stack", { ariaLive: "polite" })];
  const chooser = h("input", { type: "file", onchange: () => refresh() });
  const columns = `It needs the columns ${names([...card.inputs, ...card.outputs], 12)}. Nothing is stored.`;
  const title = h("strong", "Drop a table of new data here, or choose one");
  const zone = h("label.drop", chooser, h("span", title, h("small", columns)));

  const measure = async () => {
    fill(result);
    const [file] = chooser.files;
    if (!file) return;
    fill(title, file.name);
    zone.classList.add("filled");
    const form = new FormData();
    for (const [name, values] of Object.entries(reading.fields())) {
      for (const value of [values].flat()) form.append(name, value);
    }
    form.append("file", file);
    try {
      fill(result, outcome(card, await post(versionPath(card, "/validate"), form, signal)));
      reading.pointAt("");
    } catch (error) {
      reading.pointAt(error.message);
      throw error;
    }
  };
  const refresh = coalesced(measure, zone, errors);
  const reading = readingForm(refresh, refresh);
  return frame("Test on new data", null, zone, reading.element, errors, result);
}

function outcome(card, { metrics, coverage, out_of_domain_share: outside, skipped }) {
  if (!metrics) return notice("warn", "Every row is outside the model's domain, so nothing was measured");
  return [
    tiles([
      [card.classes ? "Accuracy" : "Error (NRMSE)", score(metrics), `in training: ${score(card.metrics)}`],
      coverage != null && ["Inside the 95% intervals", percent(coverage), "of the values, for the worst output"],
      ["Outside the domain", percent(outside), "of the rows, which are not measured"],
    ]),
    errorsInWords(metrics),
    h("p.muted", `Measured on ${plural(metrics.points, "row")}.`, skipped > 0 && ` Incomplete rows: ${count(skipped)}.`),
  ];
}
