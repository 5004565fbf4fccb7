// The public API. Addresses are relative, so the page also works behind a proxy that adds a prefix.

import { askForKey, authorization } from "./key.js";
import { queryText } from "./routes.js";

/** A problem document (RFC 9457). The status is 0 when the server gave no answer. */
export class Problem extends Error {
  constructor(status, facts) {
    super(facts.detail);
    this.status = status;
    this.facts = facts;
  }
}

/** Tags a template, and escapes what is put into it. */
export function path(parts, ...names) {
  return String.raw(parts, ...names.map(encodeURIComponent));
}

export function versionPath(card, rest = "") {
  return path`models/${card.model}/versions/${card.version}` + rest;
}

async function send(method, address, { query = {}, body, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof FormData);
  for (;;) {
    const headers = { ...authorization(), ...(isJson && { "content-type": "application/json" }) };
    const options = { method, headers, signal, body: isJson ? JSON.stringify(body) : body };
    const response = await fetch(address + queryText(query), options).catch(() => {
      signal?.throwIfAborted();
      throw new Problem(0, { detail: "The server does not answer. Check that surro serve is still running." });
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await problemOf(response);
    await askForKey(headers.authorization);
  }
}

async function problemOf(response) {
  const ours = response.headers.get("content-type") === "application/problem+json"; // a proxy's is not
  const facts = ours ? await response.json() : { detail: `The server answered with status ${response.status}.` };
  return new Problem(response.status, facts);
}

export async function ask(method, address, options) {
  const response = await send(method, address, options);
  return response.status === 204 ? null : response.json();
}

export const get = (address, query, signal) => ask("GET", address, { query, signal });
export const post = (address, body, signal) => ask("POST", address, { body, signal });

/** For `catch`: an answer with this status becomes null. */
export function nullOn(status) {
  return (error) => (error.status === status ? null : Promise.reject(error));
}

/** A list with the items of all its pages. */
export async function getAll(address, signal) {
  const list = await get(address, { limit: 1000 }, signal);
  while (list.next) {
    const page = await get(address, { limit: 1000, after: list.next }, signal);
    list.items.push(...page.items);
    list.next = page.next;
  }
  return list;
}

/** A plain link could not carry the key, so the file is fetched first. */
export async function download(address, query, name) {
  const response = await send("GET", address, { query });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
