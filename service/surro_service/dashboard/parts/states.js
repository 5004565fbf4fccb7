// Empty, loading and error states, and the asynchronous work that passes through them.

import { fill, h } from "../dom.js";

/** `tone` is "good", "warn", "bad" or "plain". */
export function notice(tone, title, ...body) {
  return h(`.notice.${tone}`, { role: tone === "bad" ? "alert" : null }, h("strong", title), body);
}

export function empty(title, text, action) {
  return h(".empty", h("h2", title), h("p", text), action);
}

export function failure(error, retry) {
  if (error.name === "AbortError") return null;
  if (error instanceof TypeError) reportError(error); // a fault of this page, which belongs in the console too
  const again = retry && h("button", { type: "button", onclick: retry }, "Try again");
  return h(".notice.bad", { role: "alert" }, h("p", error.message), again);
}

/** An element that shows what `build` resolves to, and until then that it is loading. */
export function load(build) {
  const element = h(".stack");
  const attempt = async () => {
    element.ariaBusy = "true";
    fill(element, h(".loading", { role: "status" }, "Loading…"));
    try {
      fill(element, await build());
    } catch (error) {
      fill(element, failure(error, attempt));
    }
    element.ariaBusy = null;
  };
  attempt();
  return element;
}

/**
 * Runs `work` one call at a time. Calls that come meanwhile become a single further run, so a dragged slider never
 * queues requests. `busy` is marked while it runs. A failure shows in `errors` if given, and else in `busy`.
 */
export function coalesced(work, busy, errors) {
  let wanted = false;
  let running = null;
  const drain = async () => {
    busy.ariaBusy = "true";
    while (wanted) {
      wanted = false;
      const fault = await work().then(() => null, failure);
      if (errors || fault) fill(errors ?? busy, fault);
    }
    busy.ariaBusy = running = null;
  };
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}

/** An event handler that ignores a second press while it works, and shows a failure in `errors`. */
export function action(errors, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    fill(errors);
    try {
      await work();
    } catch (error) {
      fill(errors, failure(error));
      errors.scrollIntoView({ block: "nearest" });
    }
    button.ariaBusy = null;
  };
}

/** Calls `work` again and again while it returns true. A failure shows in `errors` until a call succeeds. */
export async function poll(work, milliseconds, signal, errors) {
  for (let again = true; again;) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (signal.aborted) return;
    if (document.hidden) continue;
    try {
      again = await work();
      fill(errors);
    } catch (error) {
      again = error.status === 0 || error.status >= 500;
      fill(errors, failure(error));
    }
  }
}
