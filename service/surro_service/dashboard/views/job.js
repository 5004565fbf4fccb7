// One job: its loss curves as they grow, and then what it came to.

import { get, nullOn, path, post, versionPath } from "../api.js";
import { lossChart } from "../charts/loss.js";
import { fill, h, refill } from "../dom.js";
import { count, duration, figure, moment, NONE, percent, score } from "../format.js";
import { againLink, classifies, goalText, tolerances } from "../goal.js";
import { failures, findings } from "../model/findings.js";
import { errorSummary } from "../model/error-summary.js";
import { jobBadge } from "../parts/badges.js";
import { segments } from "../parts/fields.js";
import { card, heading, tiles } from "../parts/frames.js";
import { action, notice, poll } from "../parts/states.js";
import { go, link } from "../routes.js";

const POINTS = 1000; // the server thins a history to this many
const AXES = [
  ["step", "Steps"],
  ["seconds", "Seconds"],
];

const unfinished = (job) => job.status === "queued" || job.status === "running";

export async function jobView({ name: id, signal }) {
  const [head, outcome, figures] = [h("div"), h(".stack", { ariaLive: "polite" }), h(".stack")];
  const [errors, outages, caption] = [h("div"), h("div"), h("p.caption")];
  const chart = lossChart();
  let job, target, result;
  let points = [];

  const cancel = action(errors, () => post(path`jobs/${id}/cancel`).catch(nullOn(409)));
  const retrain = (change) =>
    action(errors, async () => go(link("jobs", (await post("train", { ...job.request, ...change })).id)));

  const update = async () => {
    const before = job?.status;
    const now = await get(path`jobs/${id}`, {}, signal); // first, so that an ended job's history is whole
    [points, result, target] = await Promise.all([
      extended(points, id, signal),
      now.version && get(versionPath(now), {}, signal).catch(nullOn(404)),
      target ?? get(path`targets/${now.target}`, {}, signal).catch(nullOn(404)),
    ]);
    job = now;
    target = result?.target ?? target;
    if (job.status !== before) {
      document.title = `${job.model}: ${job.status} · Surro`;
      const about = `Job ${job.id.slice(0, 6)} on the target ${job.target}, submitted ${moment(job.created_at)}`;
      refill(head, heading([job.model, jobBadge(job)], about, buttons(job, target, result, cancel, retrain)));
      fill(outcome, ending(job, result));
      fill(caption, explanation(job, target, points));
      if (before && result && document.activeElement.tagName === "MAIN") head.querySelector("a")?.focus();
    }
    fill(figures, progress(job, target));
    const classifier = classifies(target);
    const measured = job.metrics?.nrmse;
    chart.update({ points, classifier, measured, levels: classifier ? [] : tolerances(job.request, target) });
    return unfinished(job);
  };
  if (await update()) poll(update, 300, signal, outages);
  const axis = segments("Horizontal axis", AXES, "step", (along) => chart.update({ along }));
  return [head, errors, outages, outcome, figures, card("Loss", axis, chart.element, caption)];
}

/** The points with those that came since. When there are too many, all are fetched again, thinned. */
async function extended(points, id, signal) {
  const kept = points.length > 2 * POINTS ? [] : points;
  const added = await get(path`jobs/${id}/history`, { after: kept.at(-1)?.step, limit: POINTS }, signal);
  return [...kept, ...added.points];
}

function buttons(job, target, result, cancel, retrain) {
  if (unfinished(job)) return h("button.danger", { onclick: cancel }, "Cancel job");
  const longer = 4 * job.request.time_limit;
  const settings = againLink(job.request, { target: job.target, model: job.model });
  const edit = againLink(job.request, { edit: job.target });
  return [
    result && h("a.button.primary", { href: link("models", job.model, { version: job.version }) }, "Open the model"),
    job.stop_reason === "time_limit" &&
      h("button", { onclick: retrain({ time_limit: longer }) }, `Train again for ${duration(longer)}`),
    job.status === "failed" && target?.kind === "formula" && h("a.button", { href: edit }, "Edit the formula"),
    h("a.button", { href: settings }, "Train with other settings"),
  ];
}

function ending(job, result) {
  if (job.status === "queued") return notice("plain", "Waiting for a free worker");
  if (job.status === "running") return job.attempts > 1 && notice("plain", "Resumed after an interruption");
  if (job.status === "cancelled")
    return notice("plain", "The job was cancelled", h("p", `${job.error ?? ""} No version was made.`));
  if (job.status === "failed") {
    return [notice("bad", "Training failed", h("p.verbatim", job.error)), job.failures && failures(job.failures)];
  }
  if (!result) return notice("plain", `Version ${job.version} has since been deleted`);
  const kept = notice("warn", `Version ${job.version} did not become the current one`, h("p", job.promotion_reason));
  return [errorSummary(result), job.promoted === false && kept, findings(result, job.warnings)];
}

function progress(job, target) {
  const end = job.finished_at ? Date.parse(job.finished_at) : null;
  const seconds = end && job.started_at ? (end - Date.parse(job.started_at)) / 1000 : job.latest?.seconds;
  const loss = job.latest?.validation_loss ?? job.latest?.train_loss;
  const classifier = classifies(target);
  const bound = job.metrics?.nrmse_upper == null ? "" : `; upper bound ${figure(job.metrics.nrmse_upper, 2)}`;
  const latest = figure(loss == null || classifier ? loss : Math.sqrt(loss), 2);
  return [
    job.status === "running" &&
      h("progress.wide", { value: job.progress, ariaLabel: `Progress: ${percent(job.progress, 2)}` }),
    tiles([
      job.metrics
        ? [classifier ? "Accuracy" : "Error (NRMSE)", score(job.metrics), `on unseen points${bound}`]
        : [classifier ? "Cross-entropy" : "Error (NRMSE)", latest, "at the latest step"],
      ["Goal", goalText(job.request, target) || "None", `within ${duration(job.request.time_limit)}`],
      [
        "Steps",
        job.latest ? count(job.latest.step) : NONE,
        job.evaluations > 0 && `${count(job.evaluations)} evaluations`,
      ],
      ["Time", duration(seconds), job.cpu_seconds != null && `${duration(job.cpu_seconds)} of CPU`],
    ]),
  ];
}

function explanation(job, target, points) {
  if (!points.length && !unfinished(job)) return "The job ended before it recorded a step.";
  if (classifies(target))
    return "The loss is the cross-entropy. The tolerance is an error rate, which has no place on this scale.";
  return "The root of the mean squared error, over the output's spread. It jumps where Surro tries another network or more points.";
}
