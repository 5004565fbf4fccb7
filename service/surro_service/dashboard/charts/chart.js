// Chart.js as an element. It draws on a canvas, where a label can only ever be text.

import { h } from "../dom.js";
import { clipped, figure } from "../format.js";
import { colour } from "../theme.js";
import "../vendor/chart.umd.min.js";

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

/** Lives while it is in the page. `show` takes a function, so that a change of theme can ask for the colours again. */
class Plot extends HTMLElement {
  #chart;
  #describe;
  #underlay;

  show(describe) {
    this.#describe = describe;
    this.#draw();
    return this;
  }

  connectedCallback() {
    addEventListener("theme", this.#draw);
    this.#draw();
  }

  disconnectedCallback() {
    removeEventListener("theme", this.#draw);
    this.#chart?.destroy();
    this.#chart = null;
  }

  /** The values of x and y under the pointer. */
  valuesAt({ offsetX, offsetY }) {
    const { x, y } = this.#chart.scales;
    return [x.getValueForPixel(offsetX), y.getValueForPixel(offsetY)];
  }

  #draw = () => {
    if (!this.isConnected || !this.#describe) return;
    const { type = "scatter", datasets, labels, underlay, ...own } = this.#describe();
    const config = { data: { datasets, labels }, options: options(own) };
    this.#underlay = underlay;
    if (this.#chart) return Object.assign(this.#chart, config).update();
    const plugins = [{ id: "underlay", beforeDatasetsDraw: (chart) => void this.#underlay?.(chart) }];
    this.#chart = new Chart(this.firstChild, { type, plugins, ...config });
  };
}
customElements.define("surro-plot", Plot);

export const plot = (label) => h("surro-plot", h("canvas", { role: "img", ariaLabel: label }));

function options({ x, y, legend = false, tip, ...others }) {
  const labels = { boxWidth: 14, boxHeight: 4, generateLabels: swatches };
  const coordinates = ({ dataset, raw }) => `${dataset.label ?? ""} ${figure(raw.x, 6)}, ${figure(raw.y, 6)}`.trim();
  return {
    animation: false,
    maintainAspectRatio: false,
    clip: 6,
    interaction: { mode: "nearest", intersect: false },
    scales: { x, y },
    plugins: {
      legend: { display: legend, align: "end", onClick: null, labels },
      tooltip: {
        enabled: tip !== false,
        displayColors: false,
        callbacks: { title: () => "", label: tip || coordinates },
      },
    },
    ...others,
  };
}

function swatches({ data }) {
  const labelled = data.datasets.filter(({ label }) => label);
  return labelled.map(({ label, backgroundColor }) => ({
    text: label,
    fillStyle: backgroundColor,
    fontColor: colour("muted"),
    lineWidth: 0,
  }));
}

export function axis(title, { log = false, ticks, ...others } = {}) {
  return {
    type: log ? "logarithmic" : "linear",
    title: { display: Boolean(title), text: clipped(title, 50), color: colour("muted") },
    ticks: {
      color: colour("muted"),
      maxTicksLimit: log ? 12 : 7,
      maxRotation: 0,
      includeBounds: false,
      callback: (value) => figure(value, 12),
      ...ticks,
    },
    grid: { color: colour("line", 0.7), tickLength: 6 },
    border: { color: colour("line") },
    afterBuildTicks: log ? keepDecades : undefined,
    ...others,
  };
}

function keepDecades(scale) {
  const isDecade = ({ value }) => value.toExponential(3).startsWith("1.000");
  const decades = scale.ticks.filter(isDecade);
  if (decades.length > 2) scale.ticks = decades;
}

/** Over an input's whole range. A category stands at its index. */
export function inputAxis({ name, low, high, categories, scale }) {
  if (!categories) return axis(name, { log: scale === "log", min: low, max: high });
  return axis(name, {
    min: -0.5,
    max: categories.length - 0.5,
    ticks: { callback: (at) => clipped(categories[at], 14), maxTicksLimit: 12 },
    afterBuildTicks: (built) => (built.ticks = categories.map((_, value) => ({ value }))),
  });
}

export function line(label, data, stroke, others) {
  return {
    label,
    data,
    showLine: true,
    borderColor: stroke,
    backgroundColor: stroke,
    borderWidth: 2,
    pointRadius: 0,
    ...others,
  };
}

export function dots(label, data, fill, others) {
  return { label, data, backgroundColor: fill, pointBorderWidth: 0, pointRadius: data.length > 300 ? 2 : 3, ...others };
}

export const DASHED = { borderDash: [6, 4], borderWidth: 1.5 };
