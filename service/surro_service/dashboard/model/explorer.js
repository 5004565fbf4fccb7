// The model as a curve, a surface or a map, beside its error there, with sliders for the other inputs.

import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { segments, select } from "../parts/fields.js";
import { card as frame } from "../parts/frames.js";
import { coalesced } from "../parts/states.js";
import { curvePanes } from "./curves.js";
import { planePanes } from "./planes.js";
import { typicalPoints, varies } from "./point.js";
import { regionPanes } from "./regions.js";
import { slice } from "./slice.js";
import { sliders } from "./sliders.js";

/** `output` is an index. The inputs that matter most begin on the axes. */
export function explorer(card, samples, output, signal) {
  const total = card.sensitivity?.total[card.outputs[output].name];
  const weight = (at) => total?.[card.inputs[at].name] ?? 0;
  const free = [...card.inputs.keys()].filter((at) => varies(card.inputs[at])).sort((a, b) => weight(b) - weight(a));
  if (!free.length) return null;

  const points = typicalPoints(card, samples);
  const chosen = free.slice(0, 2).sort((a, b) => a - b);
  const [panes, pickers, held, errors, caption] = [h(".pair"), h(".row"), h(".stack"), h("div"), h("p.caption")];
  const shapes = shapesOf(card, free.length);
  let [shape, point, shown] = [shapes[0][0], [...points[0]], 0];
  let drawn = {};

  const axes = () => chosen.slice(0, shape === "curve" ? 1 : 2);
  const draw = async () => {
    const wanted = shape;
    const values = await slice(card, point, axes(), signal);
    if (drawn.shape !== wanted) {
      const make = wanted === "curve" ? curvePanes : wanted === "regions" ? regionPanes : planePanes;
      drawn = { shape: wanted, ...make(card, samples, output, wanted) };
      fill(panes, drawn.elements);
    }
    drawn.show(values);
    const why = "it is too far from what the model was trained on";
    fill(
      caption,
      values.refused > 0 &&
        `The model refuses ${percent(values.refused, 2)} of this slice, where ${why}. That part is not drawn.`,
    );
  };
  const redraw = coalesced(draw, panes, errors);

  const hold = () => {
    const others = free.filter((at) => !axes().includes(at));
    const jump = points.length > 1 && h(".row", h("button", { onclick: nextPoint }, "Go to another known point"));
    fill(held, others.length > 0 && [sliders(card, others, point, redraw), jump]);
    redraw();
  };
  function nextPoint() {
    point = [...points[++shown % points.length]];
    hold();
    held.lastChild.firstChild.focus();
  }
  const selects = chosen.map((_, n) => {
    const onchange = ({ target }) => {
      const at = Number(target.value);
      if (chosen[1 - n] === at) selects[1 - n].value = chosen[1 - n] = chosen[n];
      chosen[n] = at;
      hold();
    };
    const choices = free.map((at) => [at, card.inputs[at].name]);
    return select(choices, { value: chosen[n], ariaLabel: n ? "Second input" : "First input", onchange });
  });
  const reshape = (next) => {
    shape = next;
    fill(pickers, free.length > 1 && [selects[0], shape !== "curve" && [h("span.muted", "and"), selects[1]]]);
    hold();
  };
  reshape(shape);
  const controls = [pickers, shapes.length > 1 && segments("Kind of plot", shapes, shape, reshape)];
  return frame("Explore", controls, errors, panes, caption, held);
}

/** A table's rows seldom fill a plane, and a flat map shows best where they do. */
function shapesOf(card, inputs) {
  const planes = card.classes ? ["regions"] : card.target.kind === "table" ? ["map", "surface"] : ["surface", "map"];
  const labels = { regions: "Regions", surface: "Surface", map: "Map", curve: "Curve" };
  return [...(inputs > 1 ? planes : []), "curve"].map((shape) => [shape, labels[shape]]);
}
