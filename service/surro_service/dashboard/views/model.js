// One version of a model, under five tabs.

import { get, path, versionPath } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { againLink } from "../goal.js";
import { details } from "../model/details.js";
import { overview } from "../model/overview.js";
import { usage } from "../model/usage.js";
import { validation } from "../model/validation.js";
import { versions } from "../model/versions.js";
import { badge, goalBadge } from "../parts/badges.js";
import { signature } from "../parts/definition.js";
import { select } from "../parts/fields.js";
import { heading } from "../parts/frames.js";
import { load } from "../parts/states.js";
import { go, link } from "../routes.js";

const TABS = new Map(Object.entries({ overview, validate: validation, use: usage, versions, details }));

export async function modelView({ name, query, signal }) {
  const model = await get(path`models/${name}`, {}, signal);
  const version = query.version ?? model.current_version ?? model.latest_version;
  const card = await get(versionPath({ model: name, version }), {}, signal);
  if (!card.target) throw new Error("This key may only predict. Choose “Forget key”, and give the full one.");
  const tab = TABS.has(query.tab) ? query.tab : "overview";
  const isCurrent = (number) => number === model.current_version;

  const choices = model.versions.map((each) => [
    each.version,
    `Version ${each.version}${isCurrent(each.version) ? " (current)" : ""}`,
  ]);
  const picker = select(choices.reverse(), { ariaLabel: "Version", value: card.version });
  picker.onchange = () => go(link("models", name, { version: picker.value, tab }));
  const again = h(
    "a.button",
    { href: againLink(card.settings, { target: card.target.name, model: name }) },
    "Train again",
  );
  const tabs = [...TABS.keys()].map((each) => {
    const href = link("models", name, { version: query.version, tab: each });
    return h("a", { href, ariaCurrent: each === tab ? "page" : null }, sentence(each));
  });
  const title = [
    name,
    goalBadge(card.tolerance_met),
    !isCurrent(card.version) && badge("warn", "Not the current version"),
  ];
  return [
    heading(title, h("code.line", signature(card.target).slice(0, 300)), picker, again),
    h("nav.tabs", { ariaLabel: "Model" }, tabs),
    load(() => TABS.get(tab)({ model, card, signal })),
  ];
}
