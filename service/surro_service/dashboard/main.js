// Shows the view that the address names.

import { fill, h } from "./dom.js";
import "./key.js";
import { empty, load } from "./parts/states.js";
import { link, place } from "./routes.js";
import "./theme.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { targetsView } from "./views/targets.js";
import { trainView } from "./views/train.js";

const VIEWS = new Map([
  ["train", trainView],
  ["models", modelsView],
  ["models/name", modelView],
  ["jobs", jobsView],
  ["jobs/name", jobView],
  ["targets", targetsView],
]);

const main = document.querySelector("main");
let visit;

function lost() {
  return empty(
    "There is no such page",
    "The address may be mistyped.",
    h("a.button", { href: link("train") }, "Start"),
  );
}

/** A view is given the place, and a signal that aborts when the user leaves it. */
function show() {
  visit?.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { section, name, query } = place();
  const view = VIEWS.get(name ? `${section}/name` : section) ?? lost;
  let title = "Surro";
  for (const item of document.querySelectorAll(".bar nav a")) {
    item.ariaCurrent = item.hash === link(section) ? "page" : null;
    if (item.ariaCurrent) title = `${name ?? item.textContent} · Surro`;
  }
  document.title = title;
  const page = load(() => view({ name, query, signal }));
  fill(main, page);
  main.ariaBusy = null;
}

addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
