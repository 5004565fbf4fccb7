// How a job or a version stands, in a word.

import { h } from "../dom.js";
import { sentence } from "../format.js";

const TONES = { queued: "plain", running: "live", succeeded: "good", failed: "bad", cancelled: "plain" };
export const STATUSES = Object.keys(TONES);

export const badge = (tone, text) => h(`span.badge.${tone}`, text);

export function goalBadge(met) {
  if (met === null) return badge("plain", "No goal");
  return met ? badge("good", "Goal met") : badge("warn", "Goal missed");
}

/** A job that missed its goal has succeeded in the API's terms, and must not look so. */
export function jobBadge(job) {
  return job.tolerance_met === false ? goalBadge(false) : badge(TONES[job.status], sentence(job.status));
}
