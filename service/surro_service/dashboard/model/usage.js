// Taking a version away: code to copy, and files to download.

import { download, get, versionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { hasKey } from "../key.js";
import { segments } from "../parts/fields.js";
import { card as frame } from "../parts/frames.js";
import { action } from "../parts/states.js";
import { typicalPoints } from "./point.js";
import { fileName, snippets } from "./snippets.js";

const FILES = [
  [
    "TorchScript",
    "pt",
    "/file",
    { format: "torchscript" },
    "For PyTorch and for surro.load. It holds the card and the domain too.",
  ],
  ["ONNX", "onnx", "/file", { format: "onnx" }, "For ONNX Runtime, in any language."],
  ["C", "c", "/file", { format: "c" }, "One source file, for solvers and small devices."],
  ["Card", "json", "", {}, "What the version was trained on, how, and its errors."],
];

export async function usage({ card, signal }) {
  const [row] = typicalPoints(card, await get(versionPath(card, "/samples"), {}, signal));
  const server = new URL(".", location).href.slice(0, -1);
  return [snippetCard(snippets(card, row, server, hasKey())), downloads(card)];
}

function snippetCard(choices) {
  const [code, copied] = [h("pre", { tabIndex: 0 }, choices[0][1]), h("span.muted", { role: "status" })];
  const copy = async () => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent); // a browser withholds the clipboard from plain HTTP
    fill(copied, navigator.clipboard ? "Copied" : "Selected: press Ctrl+C");
  };
  const choose = (text) => {
    fill(code, text);
    fill(copied);
  };
  const languages = segments(
    "Language",
    choices.map(([title, text]) => [text, title]),
    choices[0][1],
    choose,
  );
  return frame("Call it", [copied, languages, h("button", { onclick: action(copied, copy) }, "Copy")], code);
}

function downloads(card) {
  const errors = h("div");
  const button = ([title, suffix, rest, query, about]) => {
    const onclick = action(errors, () => download(versionPath(card, rest), query, fileName(card, suffix)));
    return h(".download", h("button", { onclick, ariaLabel: `Download ${title}` }, `↓ ${title}`), h("small", about));
  };
  const scaling = h(
    "p.caption",
    "Each model file has its scaling inside: it takes and gives float64 values in your own units.",
  );
  return frame("Download", null, h(".downloads", FILES.map(button)), errors, scaling);
}
