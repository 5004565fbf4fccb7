// Points in a model's domain. Inside the page a category is its index; the API takes its text.

export const written = (card, row) => row.map((value, at) => card.inputs[at].categories?.[value] ?? value);
export const named = (card, row) =>
  Object.fromEntries(written(card, row).map((value, at) => [card.inputs[at].name, value]));
export const varies = ({ low, high, categories }) => (categories ? categories.length > 1 : low < high);

/** The value at a share of an input's range, from 0 to 1. */
export function valueAt({ low, high, scale }, share) {
  const value =
    scale === "log" ? Math.exp((1 - share) * Math.log(low) + share * Math.log(high)) : low + share * (high - low);
  return Math.min(Math.max(value, low), high); // rounding must not take it out of the domain
}

export function shareOf({ low, high, scale }, value) {
  const warp = scale === "log" ? Math.log : Number;
  return (warp(value) - warp(low)) / (warp(high) - warp(low));
}

/** The value in as few digits as move it by less than a thousandth of the range, and keep it inside. */
export function tidied(input, value) {
  for (let digits = 1; digits < 17; digits++) {
    const short = Number(value.toPrecision(digits));
    const near = Math.abs(shareOf(input, short) - shareOf(input, value)) < 1e-3;
    if (near && input.low <= short && short <= input.high) return short;
  }
  return value;
}

/** A formula's domain is a box. Any other may have holes, so its test points are used, the most central first. */
export function typicalPoints(card, { inputs: rows }) {
  if (card.target.kind === "formula") return [card.inputs.map((input) => tidied(input, valueAt(input, 0.5)))];
  const numbers = card.inputs.flatMap((input, at) => (!input.categories && varies(input) ? [at] : []));
  const shares = rows.map((row) => numbers.map((at) => shareOf(card.inputs[at], row[at])));
  const centre = numbers.map((_, at) => shares.reduce((sum, row) => sum + row[at], 0) / rows.length);
  const distances = shares.map((row) => Math.hypot(...row.map((share, at) => share - centre[at])));
  return [...rows.keys()].sort((a, b) => distances[a] - distances[b]).map((at) => rows[at]);
}
