// The list of models.

import { getAll } from "../api.js";
import { h } from "../dom.js";
import { moment, names, plural, score } from "../format.js";
import { goalBadge } from "../parts/badges.js";
import { select } from "../parts/fields.js";
import { heading } from "../parts/frames.js";
import { empty } from "../parts/states.js";
import { searchable } from "../parts/table.js";
import { link } from "../routes.js";

const COLUMNS = [
  { title: "Model", cell: ({ name }) => h("a.name", { href: link("models", name) }, name) },
  {
    title: "Function",
    kind: "minor.line",
    cell: ({ inputs, outputs }) => `${names(inputs, 4)} → ${names(outputs, 3)}`,
  },
  { title: "Goal", cell: (model) => goalBadge(model.tolerance_met) },
  { title: "Error (NRMSE)", kind: "figure", cell: (model) => score(model.metrics) },
  { title: "Serving", kind: "minor", cell: serving },
  { title: "Trained", kind: "minor.figure", cell: (model) => moment(model.created_at) },
];
const error = ({ metrics }) => metrics.nrmse ?? 1 - metrics.accuracy;
const ORDERS = {
  "Newest first": (a, b) => Date.parse(b.created_at) - Date.parse(a.created_at),
  "By name": (a, b) => a.name.localeCompare(b.name),
  "Largest error first": (a, b) => error(b) - error(a),
};

function serving({ current_version: current, latest_version: latest }) {
  return [current ? `v${current}` : "None", current !== latest && h("span.muted", ` (newest: v${latest})`)];
}

export async function modelsView({ signal }) {
  const { items } = await getAll("models", signal);
  const train = h("a.button.primary", { href: link("train") }, "Train a model");
  if (!items.length) {
    return [
      heading("Models"),
      empty("No models yet", "Type a formula or drop a file, and one will be here in seconds.", train),
    ];
  }
  const order = select(Object.keys(ORDERS), { ariaLabel: "Order" });
  return [
    heading("Models", plural(items.length, "model"), train),
    searchable("Search models", COLUMNS, () => items.toSorted(ORDERS[order.value]), order),
  ];
}
