// Which inputs matter: Sobol indices as bars.

import { h } from "../dom.js";
import { plural } from "../format.js";
import { card as frame } from "../parts/frames.js";

const MOST_INPUTS = 12;
const TITLE = "Which inputs matter";

export function sensitivity(card, output) {
  if (!card.sensitivity) return frame(TITLE, null, h("p.muted", "This version has no sensitivities."));
  const { name } = card.outputs[output];
  const [alone, total] = [card.sensitivity.first_order[name], card.sensitivity.total[name]];
  const ranked = Object.keys(total).sort((a, b) => total[b] - total[a]);
  const bar = (kind, share) => h(`i.${kind}`, { style: { width: `${100 * Math.min(Math.max(share, 0), 1)}%` } });
  const rounded = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
  const row = (input) => [
    h("dt.line", { title: input }, input),
    h(
      "dd",
      { title: `Alone: ${rounded(alone[input])}` },
      h(".track", bar("total", total[input]), bar("alone", alone[input])),
      h("span", rounded(total[input])),
    ),
  ];
  const rest = ranked.length - MOST_INPUTS;
  return frame(
    TITLE,
    null,
    h("dl.bars", ranked.slice(0, MOST_INPUTS).map(row)),
    h(
      "p.caption",
      "Each input's share of the variance: solid on its own, pale together with others.",
      rest > 0 && ` ${plural(rest, "more input")} matter less.`,
    ),
  );
}
