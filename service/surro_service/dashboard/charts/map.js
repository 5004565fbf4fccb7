// A plane of two inputs, with a colour for each node of a grid, or with points on it, or both.

import { h } from "../dom.js";
import { colour } from "../theme.js";
import { inputAxis } from "./chart.js";

/** For `Plot.show`. `colours` has red, green, blue and optionally alpha for each node, or null where it is masked. */
export function map(inputs, { nodes, colours, datasets = [], tip = false }) {
  const [x, y] = inputs.map(inputAxis);
  const smooth = !inputs.some((input) => input.categories);
  return { datasets, x, y, tip, underlay: colours && ((chart) => paint(chart, nodes, colours, smooth)) };
}

/** For a curve: hatches the stretches of x whose `rows` are null. */
export function gaps(xs, rows) {
  return ({ ctx, chartArea: area, scales }) => {
    const { start, size } = cellsAlong(scales.x, xs);
    const edge = (at) => Math.min(Math.max(start + size * at, area.left), area.right);
    ctx.beginPath();
    rows.forEach((row, at) => row || ctx.rect(edge(at), area.top, edge(at + 1) - edge(at), area.height));
    ctx.fillStyle = ctx.createPattern(hatching(), "repeat");
    ctx.fill();
  };
}

function paint({ ctx, chartArea: area, scales }, [xs, ys], colours, smooth) {
  const image = new ImageData(xs.length, ys.length);
  colours.forEach((each, at) => each && image.data.set([...each, 255].slice(0, 4), 4 * at));
  const cells = h("canvas", { width: xs.length, height: ys.length });
  cells.getContext("2d").putImageData(image, 0, 0);

  const [x, y] = [cellsAlong(scales.x, xs), cellsAlong(scales.y, ys)];
  ctx.save();
  ctx.beginPath();
  ctx.rect(area.left, area.top, area.width, area.height);
  ctx.clip();
  ctx.save();
  ctx.transform(x.size, 0, 0, y.size, x.start, y.start);
  ctx.imageSmoothingEnabled = smooth;
  ctx.drawImage(cells, 0, 0);
  ctx.restore();

  ctx.beginPath();
  colours.forEach((each, at) => {
    if (!each)
      ctx.rect(x.start + x.size * (at % xs.length), y.start + y.size * Math.floor(at / xs.length), x.size, y.size);
  });
  ctx.fillStyle = ctx.createPattern(hatching(), "repeat");
  ctx.fill();
  ctx.restore();
}

/** In pixels. Each node is at the middle of its cell. */
function cellsAlong(scale, values) {
  const [first, last] = [values[0], values.at(-1)].map((value) => scale.getPixelForValue(value));
  const size = (last - first) / (values.length - 1);
  return { start: first - size / 2, size };
}

function hatching() {
  const tile = h("canvas", { width: 8, height: 8 });
  const pen = tile.getContext("2d");
  pen.fillStyle = colour("card");
  pen.fillRect(0, 0, 8, 8);
  pen.strokeStyle = colour("muted", 0.3);
  pen.stroke(new Path2D("M0 8L8 0"));
  return tile;
}
