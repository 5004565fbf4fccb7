// The first page: say what to learn and how well, and train.

import { getAll, post } from "../api.js";
import { fill, h } from "../dom.js";
import { formulaSource } from "../forms/formula.js";
import { settingsForm } from "../forms/settings.js";
import { tableSource } from "../forms/table.js";
import { targetSource } from "../forms/target.js";
import { dialog } from "../parts/dialog.js";
import { segments } from "../parts/fields.js";
import { card, heading } from "../parts/frames.js";
import { action } from "../parts/states.js";
import { go, link } from "../routes.js";

const KINDS = [
  ["formula", "Formula"],
  ["table", "File"],
  ["target", "Existing target"],
];

/**
 * Each kind of source has an `element`, a `sketch()` of its target so far, and `register(name, replace)`, which
 * resolves to the name of the stored target.
 */
export async function trainView({ query, signal }) {
  const { items: targets } = await getAll("targets", signal);
  const settings = settingsForm(query);
  const [slot, switcher, errors] = [h("div"), h("div"), h("div")];
  let source;
  const changed = () => source && settings.suggest(source.sketch());
  const sources = {
    formula: formulaSource(
      targets.find(({ name }) => name === query.edit),
      changed,
      signal,
    ),
    table: tableSource(changed, signal),
    target: targetSource(targets, query.target, changed),
  };
  const choose = (kind) => {
    source = sources[kind];
    fill(slot, source.element);
    fill(errors);
    changed();
  };
  const open = (kind) => {
    fill(switcher, segments("What to learn from", KINDS, kind, choose));
    choose(kind);
  };
  open(query.target ? "target" : "formula");
  onFileDrop(signal, (file) => {
    open("table");
    sources.table.take(file);
  });

  const onsubmit = action(errors, async () => {
    const model = settings.name();
    const target = await register(source, model);
    if (target) go(link("jobs", (await post("train", { target, model, ...settings.request() })).id));
  });
  const train = h("button.primary.large", "Train");
  return [
    heading(
      "Train a model",
      "Type a formula, or drop a spreadsheet anywhere on this page, to get a small, very accurate network.",
    ),
    h(
      "form.split",
      { onsubmit },
      card("What to learn", switcher, slot),
      card("How well", null, settings.element, errors, train),
    ),
  ];
}

/** Null if the name is taken and the user would rather keep what has it. */
async function register(source, name) {
  try {
    return await source.register(name, false);
  } catch (error) {
    if (error.status !== 409) throw error;
    const text = "Another target has this name. If you replace it, the versions trained on it stay as they are.";
    return (await dialog(`Replace ${name}?`, h("p", text), "Replace")) ? source.register(name, true) : null;
  }
}

/** A file may be dropped anywhere on the page. */
function onFileDrop(signal, take) {
  const listen = (type, over) => {
    const handle = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", over);
      if (type === "drop") take(event.dataTransfer.files[0]);
    };
    addEventListener(type, handle, { signal });
  };
  listen("dragover", true);
  listen("dragleave", false);
  listen("drop", false);
}
