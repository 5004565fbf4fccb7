// The first rows of a table, with a choice above each column of what it is for.

import { fill, h } from "../dom.js";
import { count, figure, NONE } from "../format.js";
import { select } from "../parts/fields.js";
import { samplingForm } from "./sampling.js";

const ROWS_SHOWN = 6;
const ROLES = [
  ["input", "Input"],
  ["output", "Output"],
  ["ignore", "Ignore"],
];
const LABEL_ROLES = [
  ["input labels", "Input, as labels"],
  ["output labels", "Output, as classes"],
];

const headerOf = (columns) => JSON.stringify(columns.map(({ name }) => name));

export function columnPicker({ columns }, changed) {
  const body = h("tbody");
  let ownInputs = false; // until the user picks inputs the server does, and then it also warns of give-aways

  const pickers = columns.map((column) => {
    const picker = select(column.kind === "number" ? [...ROLES, ...LABEL_ROLES] : ROLES, {
      value: column.use ?? "ignore",
      ariaLabel: `Use of ${column.name}`,
    });
    picker.onchange = () => {
      ownInputs ||= picker.value === "ignore" || (picker.value.startsWith("input") && !column.use);
      paint();
      changed();
    };
    return picker;
  });
  const shades = columns.map(() => h("col"));
  const notes = columns.map(() => h("small"));
  const paint = () => pickers.forEach(({ value }, at) => (shades[at].className = value.split(" ")[0]));
  paint();

  // The server takes a name before a position, and names may repeat.
  const taken = new Set(columns.map(({ name }) => name));
  const reference = ({ name, position }) => (taken.has(String(position)) ? name : position);
  const having = (word) => columns.filter((_, at) => pickers[at].value.includes(word)).map(reference);
  const sampling = samplingForm(reference, changed);

  const head = h(
    "tr",
    columns.map(({ name }, at) => h("th", pickers[at], h("b", name), notes[at])),
  );
  const table = h(".scrolls.framed", h("table.preview", h("colgroup", shades), h("thead", head), body));
  return {
    element: h(".stack", table, sampling.element),
    fields: () => ({
      outputs: having("output"),
      inputs: ownInputs ? having("input") : [],
      categorical: having("labels"),
      ...sampling.fields(({ position }) => pickers[position - 1].value),
    }),
    /** The server will not itself leave out a column that it cannot read, so after a refusal the user may. */
    insistence() {
      const onclick = () => {
        ownInputs = true;
        changed();
      };
      return !ownInputs && h("button", { type: "button", onclick }, "Use only the inputs marked below");
    },
    fits: (preview) => headerOf(preview.columns) === headerOf(columns),
    show(preview) {
      preview.columns.forEach(({ use }, at) => {
        const assumed = !ownInputs && use !== "output" && ["input", "ignore"].includes(pickers[at].value);
        if (assumed) pickers[at].value = use ?? "ignore";
      });
      paint();
      sampling.show(preview);
      const rows = preview.first_rows.slice(0, ROWS_SHOWN);
      fill(
        body,
        rows.map((row) =>
          h(
            "tr",
            row.map((value) => h("td", value === null ? NONE : figure(value, 15))),
          ),
        ),
      );
      preview.columns.forEach(({ kind, missing }, at) =>
        fill(notes[at], kind, missing > 0 && `, ${count(missing)} missing`),
      );
    },
  };
}
