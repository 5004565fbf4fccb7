// Numbers, times and lists as people read them.

export const NONE = "–";

/** At most so many significant digits, with an exponent for the very small and the very large. */
export function figure(value, digits = 3) {
  if (value == null) return NONE;
  if (typeof value === "string") return value;
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e7) ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

export const count = (value) => value.toLocaleString("en-US");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Never rounds up to 100%. */
export function percent(share, digits = 3) {
  const text = figure(100 * share, digits);
  return text === "100" && share < 1 && digits < 12 ? percent(share, digits + 1) : `${text}%`;
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 100) return `${figure(seconds, 2)} s`;
  return seconds < 6000 ? `${figure(seconds / 60, 2)} min` : `${figure(seconds / 3600, 2)} h`;
}

const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const moment = (text) => MOMENT.format(new Date(text));

export function some(items, most = 6) {
  const more = items.length > most ? ` and ${count(items.length - most)} more` : "";
  return items.slice(0, most).join(", ") + more;
}

export const names = (columns, most) =>
  some(
    columns.map((column) => column.name),
    most,
  );
export const clipped = (text, most = 40) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function pointText(point, most = 4) {
  return some(
    Object.entries(point).map(([name, value]) => `${name} = ${figure(value, 6)}`),
    most,
  );
}

export function rangeText(input) {
  if (input.categories) return some(input.categories);
  return `${figure(input.low, 15)} to ${figure(input.high, 15)}${input.scale === "log" ? " (log)" : ""}`;
}

/** The one figure that stands for a model in a list. */
export function score(metrics) {
  if (!metrics) return NONE;
  return metrics.accuracy != null ? `${percent(metrics.accuracy, 4)} right` : figure(metrics.nrmse, 2);
}
