// The frames that content stands in.

import { h } from "../dom.js";

export function heading(title, subtitle, ...actions) {
  return h("header.heading", h("div", h("h1", title), subtitle && h("p.muted", subtitle)), h(".row", actions));
}

export function card(title, controls, ...body) {
  return h(
    "section.card.stack",
    { ariaLabel: title },
    h("header", h("h2", title), controls && h(".row", controls)),
    body,
  );
}

/** Headline figures: triples of a label, a value and a remark. */
export function tiles(triples) {
  const tile = ([label, value, remark]) => h("div", h("dt", label), h("dd", h("b", value), h("small", remark)));
  return h("dl.tiles", triples.filter(Boolean).map(tile));
}

/** Builds its content when it is first opened. */
export function disclosure(summary, build) {
  const element = h("details", h("summary", summary));
  element.addEventListener("toggle", () => element.append(build()), { once: true });
  return element;
}
