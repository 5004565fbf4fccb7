// The list of jobs, newest first, which keeps itself up to date.

import { get } from "../api.js";
import { h, refill } from "../dom.js";
import { duration, moment, plural, score, sentence } from "../format.js";
import { badge, jobBadge, STATUSES } from "../parts/badges.js";
import { select, textInput } from "../parts/fields.js";
import { heading } from "../parts/frames.js";
import { coalesced, empty, poll } from "../parts/states.js";
import { table } from "../parts/table.js";
import { link } from "../routes.js";

const PAGE = 50;
const COLUMNS = [
  {
    title: "Job",
    cell: (job) => h("a.name", { href: link("jobs", job.id) }, job.model, " ", h("code.muted", job.id.slice(0, 6))),
  },
  {
    title: "Status",
    cell: (job) => h(".row", jobBadge(job), job.status === "running" && h("progress", { value: job.progress })),
  },
  { title: "Error (NRMSE)", kind: "figure", cell: (job) => score(job.metrics) },
  { title: "Result", kind: "minor.line", cell: result },
  { title: "CPU time", kind: "minor.figure", cell: (job) => duration(job.cpu_seconds) },
  { title: "Submitted", kind: "minor.figure", cell: (job) => moment(job.created_at) },
];

function result({ model, version, error, promoted, warnings }) {
  if (!version) return error;
  return [
    h("a", { href: link("models", model, { version }) }, `Version ${version}`),
    promoted === false && h("span.muted", ", not made current"),
    warnings.length > 0 && [" ", badge("warn", plural(warnings.length, "warning"))],
  ];
}

export async function jobsView({ query, signal }) {
  const statuses = [["", "Any status"], ...STATUSES.map((status) => [status, sentence(status)])];
  const status = select(statuses, { ariaLabel: "Status", value: query.status ?? "" });
  const model = textInput({
    type: "search",
    ariaLabel: "Model",
    placeholder: "A model's full name",
    value: query.model ?? "",
  });
  const [list, errors] = [h("div"), h("div")];
  let after = query.after;
  let drawn;

  const update = async () => {
    const filter = { status: status.value, model: model.value.trim() };
    const page = await get("jobs", { ...filter, after, limit: PAGE }, signal);
    const state = JSON.stringify([filter, page]);
    if (state !== drawn)
      refill(list, page.items.length ? [table(COLUMNS, page.items), pager(filter, after, page.next)] : nothing(filter));
    drawn = state;
    return true;
  };
  const filtered = coalesced(update, list, errors);
  const oninput = () => {
    after = null;
    history.replaceState(null, "", link("jobs", null, { status: status.value, model: model.value.trim() }));
    filtered();
  };
  await update();
  poll(update, 1500, signal, errors);
  return [
    heading("Jobs", "Newest first"),
    errors,
    h(".card.flush", h(".row.toolbar", { oninput }, model, status), list),
  ];
}

function pager(filter, after, next) {
  const newest = after && h("a.button", { href: link("jobs", null, filter) }, "Newest");
  const older = next && h("a.button", { href: link("jobs", null, { ...filter, after: next }) }, "Older");
  return (newest || older) && h(".row.pager", newest, older);
}

function nothing({ status, model }) {
  if (status || model) return h("p.empty", "No job matches.");
  return empty(
    "No jobs yet",
    "Each training run is listed here.",
    h("a.button.primary", { href: link("train") }, "Train a model"),
  );
}
