// A file as the source: the server reads it, and the user picks the columns from that reading.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { count, names, plural } from "../format.js";
import { leftOut } from "../parts/definition.js";
import { coalesced, notice } from "../parts/states.js";
import { columnPicker } from "./columns.js";
import { readingForm } from "./reading.js";

export function tableSource(changed, signal) {
  const chooser = h("input", { type: "file", onchange: () => chooser.files[0] && take(chooser.files[0]) });
  const prompt = h(
    "span",
    h("strong", "Drop a file here, or choose one"),
    h("small", "CSV, TSV, text, xlsx, Parquet or JSON"),
  );
  const zone = h("label.drop", chooser, prompt);
  const [options, errors, summary, grid] = [h("div"), h("div"), h(".stack", { ariaLive: "polite" }), h("div")];
  const task = h("div");
  let file, reading, picker, preview;

  const form = (fields) => {
    const data = new FormData();
    for (const [name, values] of Object.entries({ ...reading.fields(), ...picker?.fields(), ...fields })) {
      for (const value of [values].flat()) data.append(name, value);
    }
    data.append("file", file);
    return data;
  };

  const read = async () => {
    const [asked, picked] = [reading, picker];
    try {
      const answer = await post("targets/preview", form(), signal);
      if (asked !== reading || picked !== picker) return;
      preview = answer;
    } catch (error) {
      fill(task, picker?.insistence());
      fill(summary);
      asked.pointAt(error.message);
      throw error;
    }
    reading.show(preview);
    if (!picker?.fits(preview)) {
      picker = columnPicker(preview, refresh);
      fill(grid, picker.element);
    }
    picker.show(preview);
    fill(task, !preview.outputs.length && notice("live", "Which column should the model predict? Set it to Output."));
    fill(
      summary,
      preview.outputs.length > 0 && h("p", outcome(preview)),
      preview.description && h("p.muted", preview.description),
      leftOut(preview),
    );
    changed();
  };
  const refresh = coalesced(read, zone, errors);
  const restart = () => {
    picker = preview = null;
    for (const part of [task, grid, summary]) fill(part);
    refresh();
  };

  function take(given) {
    file = given;
    reading = readingForm(restart, refresh);
    chooser.value = ""; // so that choosing the same file again, once it is corrected, is a change
    zone.classList.add("filled");
    fill(prompt, h("strong", file.name), h("small", "Drop or choose another"));
    fill(options, reading.element);
    restart();
    changed();
  }

  return {
    element: h(".stack", zone, errors, task, grid, summary, options),
    take,
    sketch: () => ({
      kind: "table",
      name: file?.name.replace(/\.[^.]*$/, "") ?? "table",
      outputs: [...(preview?.outputs ?? []), {}],
    }),
    async register(name, replace) {
      if (!file) throw new Error("Drop or choose a file first.");
      if (!picker) await refresh();
      if (!picker) throw new Error("The file cannot be read as it is. See the message beside it.");
      if (!picker.fields().outputs.length) throw new Error("Choose a column as the output.");
      return (await post("targets/upload", form({ name, replace }))).name;
    },
  };
}

function outcome({ outputs, inputs, rows, total_rows: total }) {
  const verb = outputs[0].classes ? "Classifies" : "Predicts";
  const used = rows === total ? `all ${plural(rows, "row")}` : `${count(rows)} of ${plural(total, "row")}`;
  return [`${verb} `, h("strong", names(outputs)), ` from ${names(inputs, 12)}, with ${used}.`];
}
