// A model along one input or over two, with the others held still.

import { nullOn, post, versionPath } from "../api.js";
import { valueAt, written } from "./point.js";

const MOST_VALUES = 60_000; // in one request, which thins the grid of a model with very many inputs or classes

/**
 * `axes` are indices of inputs. Each list in the result has an entry for each node, along the first axis first, and
 * that entry is null where the model refuses to answer. Only a formula has a `truth`, and only a curve has bounds.
 */
export async function slice(card, point, axes, signal) {
  const width = card.inputs.length + (card.classes ?? card.outputs).length;
  const finest = axes.length === 1 ? 241 : card.classes ? 100 : 51;
  const count = Math.max(2, Math.min(finest, Math.floor((MOST_VALUES / width) ** (1 / axes.length))));
  const nodes = axes.map((at) => nodesOf(card.inputs[at], count));
  const rows = axes.reduce(
    (earlier, at, n) => nodes[n].flatMap((value) => earlier.map((row) => row.with(at, value))),
    [point],
  );

  const [answer, truth] = await Promise.all([
    predict(
      card,
      rows.map((row) => written(card, row)),
      axes.length === 1,
      signal,
    ),
    card.target.kind === "formula"
      ? post(versionPath(card, "/truth"), { inputs: rows }, signal).catch(nullOn(413))
      : null,
  ]);
  const refused = new Set(answer.out_of_domain_rows);
  const masked = (values) => values?.map((row, at) => (refused.has(at) ? null : row));
  const [predicted, lower, upper] = [answer.outputs, answer.lower, answer.upper].map(masked);
  return { axes, nodes, predicted, lower, upper, truth: truth?.outputs, refused: refused.size / rows.length };
}

function nodesOf(input, count) {
  if (input.categories) return [...input.categories.keys()];
  return Array.from({ length: count }, (_, at) => valueAt(input, at / (count - 1)));
}

/** Answers out of the domain too, and lists those rows. With `bounded`, adds 95% intervals if the model has them. */
export async function predict(card, inputs, bounded, signal) {
  const request = { model: card.model, version: card.version, inputs, out_of_domain: "allow" };
  const withBounds =
    bounded && !card.classes && post("predict", { ...request, interval: 0.95 }, signal).catch(nullOn(422));
  return (await withBounds) || post("predict", request, signal);
}
