// A grid of values as a surface in three dimensions, which Chart.js does not draw. Drag it, or use the arrow keys.

import { h } from "../dom.js";
import { clipped } from "../format.js";
import { colour } from "../theme.js";
import { css, endText } from "./colours.js";

const HEIGHT = 0.5; // of the box, whose floor is the square from -1 to 1
const TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CORNERS = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];

class Surface extends HTMLElement {
  #grid;
  #view = { azimuth: -0.6, elevation: 0.48 };
  #sizes = new ResizeObserver(() => this.#draw());

  /** `values` go along x first, and are null where masked. */
  show(grid) {
    this.#grid = grid;
    this.#draw();
    return this;
  }

  connectedCallback() {
    this.#sizes.observe(this);
    addEventListener("theme", this.#draw);
    this.onpointerdown = (event) => this.setPointerCapture(event.pointerId);
    this.onpointermove = (event) => event.buttons && this.#turn(event.movementX / 120, event.movementY / 120);
    this.onkeydown = (event) => {
      if (!TURNS[event.key]) return;
      event.preventDefault();
      this.#turn(...TURNS[event.key].map((step) => 0.15 * step));
    };
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    removeEventListener("theme", this.#draw);
  }

  #turn(around, up) {
    const { azimuth, elevation } = this.#view;
    this.#view = { azimuth: azimuth + around, elevation: Math.min(Math.max(elevation + up, 0.1), 1.1) };
    this.#draw();
  }

  #draw = () => {
    if (!this.#grid || !this.clientWidth) return;
    const [canvas, { clientWidth: width, clientHeight: height }] = [this.firstChild, this];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const project = projection(this.#view, width, height);
    drawBox(pen, project, this.#grid);
    drawFacets(pen, project, this.#grid);
  };
}
customElements.define("surro-surface", Surface);

export function surface(label) {
  return h("surro-surface", { tabIndex: 0, role: "img", ariaLabel: `${label}. The arrow keys turn it.` }, h("canvas"));
}

/** From the box to the canvas's x and y, and a depth that grows away from the viewer. */
function projection({ azimuth, elevation }, width, height) {
  const [sin, cos] = [Math.sin(elevation), Math.cos(elevation)];
  const scale = Math.min((width - 110) / 2.83, (height - 24) / (2.83 * sin + 2 * HEIGHT * cos));
  return (x, y, z) => {
    const across = x * Math.cos(azimuth) - y * Math.sin(azimuth);
    const depth = x * Math.sin(azimuth) + y * Math.cos(azimuth);
    return [width / 2 + 12 + scale * across, height / 2 - 8 - scale * (z * cos + depth * sin), depth];
  };
}

function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.closePath();
}

/** The floor and the two far walls; the two near edges carry the inputs' names and ranges. */
function drawBox(pen, project, { inputs, ramp }) {
  Object.assign(pen, {
    strokeStyle: colour("line"),
    fillStyle: colour("muted"),
    textAlign: "center",
    textBaseline: "middle",
  });
  pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  trace(
    pen,
    CORNERS.map(([x, y]) => project(x, y, -HEIGHT)),
  );
  pen.stroke();
  CORNERS.forEach((from, side) => {
    const to = CORNERS[(side + 1) % 4];
    if (project(from[0] + to[0], from[1] + to[1], 0)[2] > 0) {
      for (const top of [-0.5, 0, 0.5, 1]) {
        trace(
          pen,
          [
            [...from, -HEIGHT],
            [...to, -HEIGHT],
            [...to, top * HEIGHT],
            [...from, top * HEIGHT],
          ].map((point) => project(...point)),
        );
        pen.stroke();
      }
      return;
    }
    const { name, low, high, categories } = inputs[side % 2];
    const ends = categories ? [categories[0], categories.at(-1)] : [endText(low, high), endText(high, low)];
    for (const [text, along, out] of [
      [ends[0], -0.95, 1.16],
      [name, 0, 1.3],
      [ends[1], 0.95, 1.16],
    ]) {
      const [x, y] = side % 2 ? project(from[0] * out, along, -HEIGHT) : project(along, from[1] * out, -HEIGHT);
      pen.textAlign = along ? "center" : x < project(0, 0, 0)[0] ? "right" : "left";
      pen.fillText(clipped(text, 20), x, y + 4);
    }
  });
  const leftmost = CORNERS.reduce((a, b) => (project(...a, 0)[0] < project(...b, 0)[0] ? a : b));
  pen.textAlign = "right";
  for (const [text, z] of [
    [endText(ramp.low, ramp.high), -0.88],
    [endText(ramp.high, ramp.low), 1],
  ]) {
    const [x, y] = project(...leftmost, z * HEIGHT);
    pen.fillText(text, x - 6, y);
  }
}

/** The painter's algorithm: the farthest facet first. */
function drawFacets(pen, project, { nodes: [xs, ys], values, ramp }) {
  const across = (at, count) => (2 * at) / (count - 1) - 1;
  const points = values.map((value, at) => {
    const z = HEIGHT * (ramp.high > ramp.low ? (2 * (value - ramp.low)) / (ramp.high - ramp.low) - 1 : 0);
    return value === null
      ? null
      : project(across(at % xs.length, xs.length), across(Math.floor(at / xs.length), ys.length), z);
  });
  const facets = values
    .map((_, at) => [at, at + 1, at + 1 + xs.length, at + xs.length])
    .filter((corners) => corners[1] % xs.length && corners.every((at) => points[at]))
    .sort((a, b) => points[b[0]][2] - points[a[0]][2]);
  pen.lineWidth = 0.8;
  pen.lineJoin = "round";
  for (const corners of facets) {
    const shade = ramp.of(
      Math.max(
        ramp.low,
        corners.reduce((sum, at) => sum + values[at] / 4, 0),
      ),
    );
    pen.fillStyle = css(shade);
    pen.strokeStyle = css(shade.map((channel) => 0.86 * channel));
    trace(
      pen,
      corners.map((at) => points[at]),
    );
    pen.fill();
    pen.stroke();
  }
}
