// A formula as the source: its inputs appear as it is typed, and a fault is pointed at.

import { ask, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { sentence } from "../format.js";
import { equations } from "../parts/definition.js";
import { field, textInput } from "../parts/fields.js";
import { coalesced } from "../parts/states.js";
import { link } from "../routes.js";
import { namesIn, outputsIn } from "./equations.js";
import { rangesForm } from "./ranges.js";

const EXAMPLES = ["sine_ratio", "reciprocal_sum", "control_law", "circle", "two_regions"];
const PAUSE = 300; // milliseconds without typing, before a formula is judged
const CONTEXT = 30; // characters shown on each side of a fault

/** `original` is a target to start from, if any. */
export function formulaSource(original, changed, signal) {
  const editor = h("textarea.formula", {
    value: original ? equations(original) : "",
    placeholder: "force = 0.5 * 1.2 * area * v^2",
    rows: 3,
    required: true,
    spellcheck: false,
    autocapitalize: "off",
  });
  const classes = textInput({ placeholder: "outside, inside", value: original?.outputs[0].classes?.join(", ") ?? "" });
  const ranges = rangesForm(original?.inputs ?? []);
  const [fault, errors] = [h("div", { ariaLive: "polite" }), h("div")];
  let pause;

  const outputs = () => {
    const labels = classes.value.trim() ? classes.value.split(",").map((label) => label.trim()) : null;
    return outputsIn(editor.value).map(({ name, formula }) => {
      const scale = original?.outputs.find((output) => output.name === name)?.scale;
      return { name, formula, classes: labels, scale };
    });
  };
  const judge = async () => {
    const found = await firstFault(editor.value, ranges.names(), signal);
    editor.ariaInvalid = found ? "true" : null;
    fill(fault, found && pointer(found));
    return found;
  };
  const check = coalesced(judge, fault, errors);
  const declared = original?.inputs.map(({ name }) => name);
  const formulas = () => outputs().map(({ formula }) => formula);
  const read = () => ranges.show(namesIn(formulas(), declared));

  editor.oninput = () => {
    read();
    changed();
    clearTimeout(pause);
    pause = setTimeout(check, PAUSE);
  };
  editor.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.form.requestSubmit();
  };
  classes.oninput = changed;
  read();

  const hint = "Arithmetic, ^ for powers, sin, exp, log, sqrt, abs, min, max, where and the like. One output a line.";
  const examples = EXAMPLES.map((name) => h("a.chip", { href: link("train", null, { target: name }) }, name));
  const classifier = h(
    "details",
    { open: Boolean(classes.value) },
    h("summary", "The formula gives a class"),
    field("Classes", classes, "Their names, with commas between. The formula gives 0 for the first, 1 for the next."),
  );
  return {
    element: h(
      ".stack",
      field("Formula", editor, hint),
      fault,
      errors,
      ranges.element,
      classifier,
      h(".row", h("span.muted", "Or try an example:"), examples),
    ),
    sketch: () => {
      const name = outputs()[0]?.name ?? "";
      return {
        kind: "formula",
        name: original ? `${original.name}_2` : name.length > 1 ? name : "formula",
        outputs: [...outputs(), {}],
      };
    },
    async register(name, replace) {
      const found = await judge();
      if (found) {
        editor.focus();
        editor.setSelectionRange(found.at, found.at + 1);
        return null;
      }
      if (!ranges.names().length)
        throw new Error("The formula has no input. Write one with a name in it, such as x^2.");
      const body = { name, inputs: ranges.inputs(), outputs: outputs() };
      return (await (replace ? ask("PUT", path`targets/${name}`, { body }) : post("targets", body))).name;
    },
  };
}

/** The server's word on the first formula that it refuses, split at the fault, which stands `at` a place in the text. */
async function firstFault(text, inputs, signal) {
  for (const { formula, start } of outputsIn(text)) {
    try {
      await post("formulas/check", { formula, inputs }, signal);
    } catch (error) {
      if (!error.facts?.position) throw error;
      const characters = [...formula]; // the server counts code points
      const before = characters.slice(0, error.facts.position - 1).join("");
      const message = error.message.replace(/ at position \d+/, "");
      return { message, before, after: characters.slice(error.facts.position - 1), at: start + before.length };
    }
  }
  return null;
}

function pointer({ message, before, after }) {
  const excerpt = h("pre", before.slice(-CONTEXT), h("mark", after[0] ?? " "), after.slice(1, CONTEXT).join(""));
  return h(".notice.bad", h("p", sentence(message)), excerpt);
}
