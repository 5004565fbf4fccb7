// A chart with its title, its key and a line that tells what is under the pointer.

import { fill, h } from "../dom.js";

export function pane(title, chart) {
  const [key, readout] = [h("div"), h("small.line")];
  return {
    element: h("figure", h("figcaption", h("h3.line", { title }, title), key), chart, readout),
    show(content, legend) {
      chart.show(content);
      fill(key, legend);
    },
    /** `text` is given the index of the node that is nearest the pointer. */
    onHover([xs, ys], text) {
      const nearest = (values, to) =>
        values.reduce((best, value, at) => (Math.abs(value - to) < Math.abs(values[best] - to) ? at : best), 0);
      chart.onpointermove = (event) => {
        const [x, y] = chart.valuesAt(event);
        fill(readout, text(nearest(xs, x) + xs.length * nearest(ys, y)));
      };
      chart.onpointerleave = () => fill(readout);
    },
  };
}
