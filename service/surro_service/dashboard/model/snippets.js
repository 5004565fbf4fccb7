// Code that calls a version at one point. Names and categories are quoted for the language that they stand in.

import { named } from "./point.js";

const shell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
// JSON's strings, numbers, lists and objects are Python's too.
const literal = (value) => JSON.stringify(value);
const mapping = (object) =>
  `{${Object.entries(object)
    .map((pair) => pair.map(literal).join(": "))
    .join(", ")}}`;

export const fileName = (card, suffix) => `${card.model}-v${card.version}.${suffix}`;

/** Pairs of a title and its code. The key itself is never written; each takes it from SURRO_API_KEY. */
export function snippets(card, row, server, keyed) {
  const point = mapping(named(card, row));
  const body = `{"model": ${literal(card.model)}, "version": ${card.version}, "inputs": [${point}]}`;
  const python = [
    "from surro_service.client import Client",
    "",
    `with Client(${literal(server)}) as client:${keyed ? "  # the key comes from SURRO_API_KEY" : ""}`,
    `    f = client.model(${literal(card.model)}, version=${card.version})`,
    `    print(f(${point}))`,
  ];
  const curl = [
    `curl ${shell(`${server}/predict`)}`,
    ...(keyed ? ['-H "Authorization: Bearer $SURRO_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${shell(body)}`,
  ];
  const file = literal(fileName(card, "pt"));
  const library = [
    "import surro",
    "",
    `f = surro.load(${file})  # the TorchScript download; needs no server`,
    `print(f(${point}))`,
  ];
  const torch = [
    "import torch",
    "",
    `f = torch.jit.load(${file})  # the TorchScript download; needs no Surro`,
    `x = torch.tensor([[${row.join(", ")}]], dtype=torch.float64)`,
    "print(f(x), f.in_domain(x))",
  ];
  return [
    ["Python", python.join("\n")],
    ["curl", curl.join(" \\\n  ")],
    ["In process", library.join("\n")],
    ["PyTorch", torch.join("\n")],
  ];
}
