// Colours for values and for classes, and the keys that explain them.

import { h } from "../dom.js";
import { clipped, figure } from "../format.js";

// Evenly spaced stops, as red, green and blue. Both ramps are ordered by lightness, and so suit colour-blind readers.
const VALUES = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
const ERRORS = [
  [33, 90, 180],
  [130, 175, 225],
  [240, 240, 238],
  [240, 160, 115],
  [185, 40, 40],
];
const CLASSES = [
  [66, 120, 235],
  [240, 140, 40],
  [30, 165, 130],
  [205, 85, 165],
  [140, 105, 225],
  [200, 180, 30],
  [70, 185, 225],
  [165, 105, 70],
];
const LISTED = 12;

export const css = ([red, green, blue], alpha = 1) => `rgb(${red} ${green} ${blue} / ${alpha})`;
export const classColour = (index) => CLASSES[index % CLASSES.length];

function ramp(stops, low, high) {
  const of = (value) => {
    const at = (high > low ? (value - low) / (high - low) : 0.5) * (stops.length - 1);
    const below = Math.min(Math.floor(at), stops.length - 2);
    return stops[below].map((channel, c) => channel + (at - below) * (stops[below + 1][c] - channel));
  };
  const bar = h("i", { style: { background: `linear-gradient(90deg, ${stops.map((stop) => css(stop))})` } });
  return { of, low, high, key: h(".key", endText(low, high), bar, endText(high, low)) };
}

/** With as many digits as tell one end of a range from the other. */
export function endText(value, other) {
  const lost = value === other ? 0 : Math.log10(Math.abs(value / (value - other)));
  return figure(value, Math.min(15, 3 + Math.max(0, Math.floor(lost))));
}

const known = (values) => values.filter((value) => value !== null);

export function valueRamp(values) {
  return ramp(VALUES, Math.min(...known(values)), Math.max(...known(values)));
}

/** Centred on zero. */
export function errorRamp(errors) {
  const largest = Math.max(0, ...known(errors).map(Math.abs));
  return ramp(ERRORS, -largest, largest);
}

export function classKey(classes) {
  const swatch = (name, at) => h("span", h("b", { style: { background: css(classColour(at)) } }), clipped(name, 24));
  return h(".key", classes.slice(0, LISTED).map(swatch), classes.length > LISTED && "…");
}
