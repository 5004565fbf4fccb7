// A modal question.

import { h } from "../dom.js";

/** Resolves to whether the user pressed `verb`, and not Cancel or Escape. */
export function dialog(title, body, verb, tone = "primary") {
  const agree = (event) => {
    event.preventDefault();
    element.close("yes");
  };
  const buttons = h(
    ".row.end",
    h("button", { type: "button", onclick: () => element.close() }, "Cancel"),
    h(`button.${tone}`, verb),
  );
  const element = h(
    "dialog",
    { ariaLabel: title },
    h("form.stack", { onsubmit: agree }, h("h2", title), body, buttons),
  );
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "yes");
    };
  });
}
