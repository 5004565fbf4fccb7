// How to read a file, where it leaves that open. The form opens itself when the reader asks for one of its fields.

import { h } from "../dom.js";
import { applyOnEnter, field, select, textInput } from "../parts/fields.js";

const DETECT = ["", "Detect"];

/** `restart` is called for a change that may move the columns, and `refresh` for any other. */
export function readingForm(restart, refresh) {
  const text = (placeholder) => textInput({ placeholder, onkeydown: applyOnEnter });
  const controls = {
    decimal: ["Decimal mark", select([DETECT, [".", "Point: 1.5"], [",", "Comma: 1,5"]])],
    delimiter: ["Delimiter", select([DETECT, "comma", "semicolon", "tab", "space", "|"])],
    header: ["First row", select([DETECT, ["true", "Names"], ["false", "Data"]])],
    skip_rows: ["Lines to skip", text("0")],
    sheet: ["Sheet", text("Name or number")],
    encoding: ["Encoding", text("Detect")],
    missing: ["Missing values", text("-999; n/a; or none")],
  };
  const entries = Object.entries(controls);
  for (const [name, [, control]] of entries)
    control.onchange = ["decimal", "missing"].includes(name) ? refresh : restart;
  const fields = h(
    ".fields",
    entries.map(([, [label, control]]) => field(label, control)),
  );
  const element = h("details", h("summary", "How the file is read"), fields);

  const pointAt = (message) => {
    for (const [name, [, control]] of entries) {
      const asked = new RegExp(`^${name}:|\\bset ${name}\\b|\\b${name} to be set|\\b${name}=`, "i").test(message);
      control.classList.toggle("wanted", asked);
      element.open ||= asked;
    }
  };
  return {
    element,
    pointAt,
    fields: () => ({
      ...Object.fromEntries(entries.map(([name, [, control]]) => [name, control.value])),
      missing: controls.missing[1].value.split(";"),
    }),
    show({ sheet, encoding, dropped_columns: dropped }) {
      pointAt(dropped.map(({ reason }) => reason).join(" "));
      if (sheet) controls.sheet[1].placeholder = sheet;
      if (encoding) controls.encoding[1].placeholder = encoding;
    },
  };
}
