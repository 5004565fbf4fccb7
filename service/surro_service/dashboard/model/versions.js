// A model's versions: choosing the one that is served, comparing two, and deleting.

import { ask, get, path, versionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count, figure, moment, NONE, plural, rangeText, score, some } from "../format.js";
import { badge, goalBadge } from "../parts/badges.js";
import { signature } from "../parts/definition.js";
import { dialog } from "../parts/dialog.js";
import { select } from "../parts/fields.js";
import { card as frame } from "../parts/frames.js";
import { action, load } from "../parts/states.js";
import { longTable, table } from "../parts/table.js";
import { go, link } from "../routes.js";
import { errorFacts, trainingFacts } from "./details.js";

export function versions({ model, card, signal }) {
  const { name, current_version: current } = model;
  const errors = h("div");
  const confirmed = (label, question, text, work, tone) => {
    const onclick = action(errors, async () => (await dialog(question, h("p", text), label, tone)) && work());
    return h(tone ? "button.quiet" : "button", { onclick }, label);
  };
  const serve = ({ version }) =>
    confirmed(
      version < current ? "Roll back" : "Make current",
      `Serve version ${version}?`,
      "Callers that name no version get its answers from now on.",
      async () => {
        await ask("PUT", path`models/${name}/current`, { body: { version } });
        go(link("models", name, { tab: "versions" }));
      },
    );
  const remove = (label, what, address, next) =>
    confirmed(
      label,
      `Delete ${what}?`,
      "Calls to it will fail. This cannot be undone.",
      () => ask("DELETE", address).then(() => go(next)),
      "danger",
    );
  const afterDeleting = model.versions.length > 1 ? link("models", name, { tab: "versions" }) : link("models");
  const buttons = (each) =>
    each.version === current
      ? badge("live", "Current")
      : h(
          ".row.end",
          serve(each),
          remove("Delete", `version ${each.version}`, versionPath({ model: name, ...each }), afterDeleting),
        );

  const columns = [
    {
      title: "Version",
      cell: ({ version }) => h("a.name", { href: link("models", name, { version }) }, `v${version}`),
    },
    { title: "Goal", cell: (each) => goalBadge(each.tolerance_met) },
    { title: "Error (NRMSE)", kind: "minor.figure", cell: (each) => score(each.metrics) },
    { title: "Largest error", kind: "minor.figure", cell: (each) => figure(each.metrics.max_abs_error, 2) },
    { title: "Weights", kind: "minor.figure", cell: (each) => count(each.weights) },
    {
      title: "Trained",
      kind: "minor.figure",
      cell: (each) => h("a", { href: link("jobs", each.job) }, moment(each.created_at)),
    },
    { title: "", kind: "figure", cell: buttons },
  ];
  const newestFirst = model.versions.toReversed();
  const removeAll = remove("Delete the model", `${name} with all its versions`, path`models/${name}`, link("models"));
  return [
    errors,
    frame(plural(newestFirst.length, "version"), removeAll, longTable(columns, newestFirst)),
    newestFirst.length > 1 &&
      comparison(
        card,
        newestFirst.map(({ version }) => version),
        signal,
      ),
  ];
}

function comparison(card, numbers, signal) {
  const result = h("div");
  const compare = async () => {
    const cards = await Promise.all(
      pickers.map(({ value }) => get(versionPath({ ...card, version: value }), {}, signal)),
    );
    const sides = cards.map((each) => new Map(comparedFacts(each)));
    const side = (at) => ({
      title: `Version ${cards[at].version}`,
      kind: "verbatim",
      cell: (title) =>
        h(sides[0].get(title) === sides[1].get(title) ? "span.muted" : "span", sides[at].get(title) ?? NONE),
    });
    return table(
      [{ title: "", cell: (title) => h("b", title) }, side(0), side(1)],
      [...new Set(sides.flatMap((each) => [...each.keys()]))],
    );
  };
  const onchange = () => fill(result, load(compare));
  const pair = [numbers.find((number) => number !== card.version), card.version].sort((a, b) => a - b);
  const choices = numbers.map((number) => [number, `Version ${number}`]);
  const pickers = pair.map((value, at) =>
    select(choices, { value, onchange, ariaLabel: at ? "Compare with" : "Compare" }),
  );
  onchange();
  return frame("Compare", [pickers[0], h("span.muted", "with"), pickers[1]], result);
}

function comparedFacts(card) {
  const ranges = some(
    card.inputs.map((input) => `${input.name}: ${rangeText(input)}`),
    12,
  );
  return [
    ["Function", signature(card.target)],
    ["Ranges", ranges],
    ...errorFacts(card.metrics),
    ...trainingFacts(card),
  ];
}
