// The list of targets, and the files of Python targets that could not be imported.

import { ask, getAll, path } from "../api.js";
import { h } from "../dom.js";
import { KINDS, signature } from "../parts/definition.js";
import { dialog } from "../parts/dialog.js";
import { heading } from "../parts/frames.js";
import { action, notice } from "../parts/states.js";
import { searchable } from "../parts/table.js";
import { go, link } from "../routes.js";

export async function targetsView({ signal }) {
  const { items, import_failures: failures } = await getAll("targets", signal);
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
  ];
}
