// Messages that float above whichever page is open.

import { el } from "./dom.js";
import { session } from "./session.js";

const SHOWN_MS = 6000;

// Stays until the caller removes it.
export function notice(text) {
  return document.querySelector("#notices").appendChild(el("p.notice", text));
}

export function announce(text) {
  const node = notice(text);
  setTimeout(() => node.remove(), SHOWN_MS);
  session.signal.addEventListener("abort", () => node.remove());
}
