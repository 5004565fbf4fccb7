// The API key. It lasts as long as the tab, and travels only in a header.

import { h } from "./dom.js";
import { dialog } from "./parts/dialog.js";
import { field } from "./parts/fields.js";
import { notice } from "./parts/states.js";

const STORED = "surro-key";
const signOut = document.querySelector("#sign-out");
let asking;

export const hasKey = () => sessionStorage.getItem(STORED) !== null;

export function authorization() {
  if (!hasKey()) return {};
  const bytes = new TextEncoder().encode(sessionStorage.getItem(STORED)); // a header holds bytes, not characters
  return { authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

/** Resolves when there is another key than the `refused` one to try. All the requests that wait share one dialog. */
export async function askForKey(refused) {
  if (refused === authorization().authorization) await (asking ??= enter().finally(() => (asking = null)));
}

async function enter() {
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const body = [
    hasKey() && notice("bad", "That key is wrong."),
    field("API key", input, "The value of SURRO_API_KEY where the server runs. It is kept until you close this tab."),
  ];
  if (!(await dialog("This server needs a key", body, "Continue"))) throw new Error("This server needs an API key.");
  sessionStorage.setItem(STORED, input.value.trim());
  signOut.hidden = false;
}

signOut.hidden = !hasKey();
signOut.onclick = () => {
  sessionStorage.removeItem(STORED);
  location.reload();
};
