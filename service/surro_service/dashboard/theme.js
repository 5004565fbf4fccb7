// Light and dark: the system's choice, until the user makes one. A canvas redraws on the "theme" event.

import { h } from "./dom.js";

const STORED = "surro-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const button = document.querySelector("#theme");
const probe = document.body.appendChild(h("span", { hidden: true }));
const resolved = new Map();

const isDark = () => (localStorage.getItem(STORED) ?? (system.matches ? "dark" : "light")) === "dark";

/** One of the style sheet's colours, in a form that a canvas takes. */
export function colour(name, alpha = 1) {
  if (!resolved.has(name)) {
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color.match(/\d+/g));
  }
  return `rgba(${resolved.get(name)},${alpha})`;
}

function apply() {
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  button.textContent = isDark() ? "Light" : "Dark";
  resolved.clear();
  dispatchEvent(new Event("theme"));
}

button.onclick = () => {
  localStorage.setItem(STORED, isDark() ? "light" : "dark");
  apply();
};
system.addEventListener("change", apply);
apply();
