// Every other field of a training request, drawn from the server's OpenAPI document so that none is missing.

import { get } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { field, numberIn, numberInput, select, textInput } from "../parts/fields.js";

const ASKED_ELSEWHERE = ["target", "model", "tolerance", "time_limit"];

export async function optionsForm() {
  const { schemas } = (await get("openapi.json")).components;
  const [, request] = Object.entries(schemas).find(([name]) => name.startsWith("TrainRequest"));
  const { element, value } = group(request, schemas);
  return { element, request: value };
}

/** Like each control, an element and its `value()`, which is undefined while nothing is given. */
function group({ properties }, schemas) {
  const parts = Object.entries(properties)
    .filter(([name]) => !ASKED_ELSEWHERE.includes(name))
    .map(([name, schema]) => {
      const label = sentence(name.replaceAll("_", " "));
      const inner = schema.$ref && schemas[schema.$ref.split("/").pop()];
      const { element, value } = inner ? group(inner, schemas) : control(schema);
      element.title = schema.description?.replaceAll("`", "") ?? "";
      return { name, value, element: inner ? h("fieldset", h("legend", label), element) : field(label, element) };
    });
  const value = () => {
    const given = parts.map((part) => [part.name, part.value()]).filter(([, each]) => each !== undefined);
    return given.length ? Object.fromEntries(given) : undefined;
  };
  return {
    element: h(
      ".fields",
      parts.map((part) => part.element),
    ),
    value,
  };
}

function control(schema) {
  const kinds = schema.anyOf ?? [schema];
  const has = (...types) => kinds.some((kind) => types.includes(kind.type));
  const placeholder = String(schema.default ?? "auto");
  const choices = kinds.find((kind) => kind.enum)?.enum;
  const read = (element, parse) => ({
    element,
    value: () => (element.value.trim() ? parse(element.value) : undefined),
  });
  if (has("number", "integer")) {
    const input = numberInput({ placeholder });
    return read(input, () => numberIn(input));
  }
  if (choices || has("boolean")) {
    const others = (choices ?? ["true", "false"]).filter((choice) => choice !== placeholder);
    return read(select([["", placeholder], ...others]), choices ? String : JSON.parse);
  }
  if (!has("array")) return read(textInput({ placeholder }), String);
  const list = textInput({ placeholder, pattern: " *\\d+([, ]+\\d+)* *" });
  return read(list, (text) => text.match(/\d+/g).map(Number));
}
