// A form that answers one point as it is typed.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { figure, percent, plural, rangeText, sentence } from "../format.js";
import { field, numberIn, numberInput, select } from "../parts/fields.js";
import { card as frame, disclosure, tiles } from "../parts/frames.js";
import { coalesced, notice } from "../parts/states.js";
import { written } from "./point.js";
import { predict } from "./slice.js";

const AT_FIRST = 12; // inputs
const MOST_CLASSES = 4;

export function predictForm(card, start, signal) {
  const controls = written(card, start).map((value, at) => {
    const { categories } = card.inputs[at];
    return categories ? select(categories, { value }) : numberInput({ value });
  });
  const result = h(".stack", { ariaLive: "polite" });
  let anyway = false;

  const answer = async () => {
    const row = controls.map((control, at) => (card.inputs[at].categories ? control.value : numberIn(control)));
    const unread = row.indexOf(undefined);
    if (unread >= 0) return notice("plain", `Give ${card.inputs[unread].name} a number, such as 0.25 or 1e-6.`);
    const answered = await predict(card, [row], true, signal);
    if (!answered.out_of_domain_rows.length) return outputs(card, answered);
    if (anyway)
      return [
        notice("warn", "Outside the domain: this answer may be far from the truth"),
        outputs(card, { outputs: answered.outputs }),
      ];
    const refusal = await post("predict", { model: card.model, version: card.version, inputs: [row] }, signal).catch(
      (error) => error,
    );
    const insist = h("button", { type: "button", onclick: () => ask(true) }, "Answer anyway");
    return notice("warn", "The model refuses this point", h("p", reasonText(refusal)), insist);
  };
  const update = coalesced(async () => fill(result, await answer()), result);
  const ask = (insisting) => {
    anyway = insisting;
    update();
  };
  ask(false);
  const fields = card.inputs.map((input, at) => field(input.name, controls[at], !input.categories && rangeText(input)));
  const rest = fields.slice(AT_FIRST);
  const form = h(
    ".stack",
    { oninput: () => ask(false) },
    h(".fields", fields.slice(0, AT_FIRST)),
    rest.length > 0 && disclosure(plural(rest.length, "more input"), () => h(".fields.bounded", rest)),
  );
  return frame("Try a point", null, h(".pair", form, result));
}

function reasonText({ message, facts }) {
  if (facts?.reason === "range") return `${facts.input} must be from ${rangeText(facts)}.`;
  if (facts?.reason === "far_from_data")
    return "Each value is in its range, but no row of the table is near this combination.";
  return facts?.reason === "failure_region" ? "The function failed near this point." : sentence(message);
}

function outputs(card, { outputs: [row], lower, upper }) {
  if (card.classes) {
    const ranked = [...row.keys()]
      .sort((a, b) => row[b] - row[a])
      .filter((at, rank) => !rank || row[at] >= 1e-4)
      .slice(0, MOST_CLASSES);
    return tiles(
      ranked.map((at, rank) => [
        rank ? "Otherwise" : card.outputs[0].name,
        card.classes[at],
        `probability ${percent(row[at])}`,
      ]),
    );
  }
  return tiles(
    card.outputs.map(({ name }, at) => {
      const shown = (value) => figure(value, digitsOf(row[at], card.metrics.outputs[name].rmse));
      const interval = lower && `95% interval: ${shown(lower[0][at])} to ${shown(upper[0][at])}`;
      return [name, shown(row[at]), interval || "no interval: too little is known of the error here"];
    }),
  );
}

/** The digits that mean something beside the typical error, and one more. */
function digitsOf(value, error) {
  return Math.min(Math.max(Math.ceil(Math.log10(Math.abs(value / error))) + 1 || 0, 4), 15);
}
