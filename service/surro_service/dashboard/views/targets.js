// The list of targets, their stored evaluations, and the files of Python targets that could not be imported.

import { ask, getAll, path } from "../api.js";
import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { KINDS, signature } from "../parts/definition.js";
import { dialog } from "../parts/dialog.js";
import { heading } from "../parts/frames.js";
import { action, notice } from "../parts/states.js";
import { searchable, table } from "../parts/table.js";
import { go, link } from "../routes.js";

export async function targetsView({ signal }) {
  const [{ items, import_failures: failures }, stored] = await Promise.all([
    getAll("targets", signal),
    getAll("evaluations", signal),
  ]);
  const errors = h("div");
  const remove = ({ name }) => {
    const onclick = action(errors, async () => {
      if (!(await dialog(`Delete ${name}?`, h("p", "The models trained on it stay."), "Delete", "danger"))) return;
      await ask("DELETE", path`targets/${name}`);
      go();
    });
    return h("button.quiet", { onclick, ariaLabel: `Delete ${name}` }, "Delete");
  };
  const columns = [
    { title: "Target", cell: ({ name }) => h("a.name", { href: link("train", null, { target: name }) }, name) },
    { title: "Kind", cell: ({ kind }) => KINDS[kind] },
    { title: "Definition", kind: "minor.line", cell: (target) => h("code", signature(target).slice(0, 200)) },
    { title: "", kind: "figure", cell: (target) => target.kind !== "python" && remove(target) },
  ];
  return [
    heading("Targets", "The functions and tables that models learn. Choose one to see it and train on it."),
    failures.map(({ file, traceback }) => notice("bad", `${file} could not be imported`, h("pre", traceback))),
    errors,
    searchable("Search targets", columns, () => items),
    stored.items.length > 0 && storedEvaluations(stored.items),
  ];
}

function storedEvaluations(items) {
  const errors = h("div");
  const remove = (target, number, label, query) => {
    const onclick = action(errors, async () => {
      const question = `Delete ${plural(number, "evaluation")} of ${target}?`;
      const warning = h("p", "They cannot be brought back, except by calling the function again. The models stay.");
      if (!(await dialog(question, warning, "Delete", "danger"))) return;
      await ask("DELETE", path`targets/${target}/evaluations`, { query: { ...query, confirm: true } });
      go();
    });
    return number > 0 && h("button.quiet", { onclick, ariaLabel: `${label}: evaluations of ${target}` }, label);
  };
  const buttons = ({ target, in_use: inUse, set_aside: setAside }) => [
    remove(target, setAside, "Delete set aside", { only_set_aside: true }),
    remove(target, inUse + setAside, "Delete all"),
  ];
  const columns = [
    { title: "Stored evaluations", cell: ({ target }) => target },
    { title: "In use", kind: "figure", cell: (item) => count(item.in_use) },
    { title: "Set aside", kind: "figure", cell: (item) => count(item.set_aside) },
    { title: "", kind: "figure", cell: buttons },
  ];
  return [errors, h(".card.flush", table(columns, items))];
}
