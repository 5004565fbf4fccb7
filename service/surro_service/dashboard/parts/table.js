// Tables of records.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { textInput } from "./fields.js";

const AT_ONCE = 50;

/** A column is `{title, cell(item), kind}`; `kind` is a class, "figure" for numbers or "minor" for wide screens only. */
export function table(columns, items) {
  const cell = (tag, column, content) => h(column.kind ? `${tag}.${column.kind}` : tag, content);
  const head = h(
    "tr",
    columns.map((column) => cell("th", column, column.title)),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      columns.map((column) => cell("td", column, column.cell(item))),
    ),
  );
  return h(".scrolls", h("table", h("thead", head), h("tbody", rows)));
}

/** Draws the first rows, and more on request. */
export function longTable(columns, items) {
  const element = h("div");
  const draw = (shown) => {
    const onclick = () => {
      draw(2 * shown);
      element.querySelector(`tbody tr:nth-child(${shown + 1}) a`)?.focus();
    };
    const more = h(
      ".row.pager",
      h("span.muted", `${count(shown)} of ${count(items.length)}`),
      h("button", { type: "button", onclick }, "Show more"),
    );
    return fill(element, table(columns, items.slice(0, shown)), shown < items.length && more);
  };
  return draw(AT_ONCE);
}

/** A long table of named items, under a search field and any other `controls`. */
export function searchable(label, columns, items, controls) {
  const results = h("div");
  const search = textInput({ type: "search", ariaLabel: label, placeholder: label });
  const element = h(".card.flush", h(".row.toolbar", search, controls), results);
  element.oninput = () => {
    const found = items().filter((item) => item.name.toLowerCase().includes(search.value.trim().toLowerCase()));
    fill(results, found.length ? longTable(columns, found) : h("p.empty", "No name matches."));
  };
  element.oninput();
  return element;
}

/** Pairs of a term and its value. One that is false, or has no value, is left out. */
export function facts(pairs) {
  const given = pairs.filter((pair) => pair && pair[1] != null);
  return h(
    "dl.facts",
    given.map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}
