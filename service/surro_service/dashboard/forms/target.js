// A target that the server already has, as the source.

import { fill, h } from "../dom.js";
import { definition, leftOut } from "../parts/definition.js";
import { field, select } from "../parts/fields.js";
import { notice } from "../parts/states.js";
import { link } from "../routes.js";

export function targetSource(targets, wanted, changed) {
  const picker = select(
    targets.map(({ name }) => name),
    { required: true },
  );
  const about = h(".stack");
  const chosen = () => targets.find(({ name }) => name === picker.value);
  const draw = () => {
    const target = chosen();
    if (!target) return fill(about, notice("bad", `There is no target named ${wanted}.`, h("p", "Choose another.")));
    const edit = h(".row", h("a.button", { href: link("train", null, { edit: target.name }) }, "Edit a copy"));
    return fill(about, definition(target), leftOut(target), target.kind === "formula" && edit);
  };
  picker.onchange = () => {
    draw();
    changed();
  };
  if (wanted) picker.value = wanted;
  draw();
  return {
    element: h(".stack", field("Target", picker), about),
    sketch: () => chosen() ?? { name: "", outputs: [{}] },
    register: async () => picker.value,
  };
}
