// Signing in with an API key.

import { api } from "./api.js";
import { form } from "./controls.js";
import { el, failure } from "./dom.js";
import { session } from "./session.js";

// Mail and chat programs wrap a key in quotes, and put invisible characters in it.
const cleaned = (typed) =>
  typed.replace(/\p{Cf}/gu, "").replace(/^[\s`\p{Quotation_Mark}]*(Bearer\s+)?|[\s`\p{Quotation_Mark}]+$/giu, "");

export async function signIn(key) {
  const identity = await api("me", { key });
  session.begin(key, identity, (await api("tasks", { key })).items);
}

export function signInPage() {
  const build = (submit) => [
    el("h1", "Sign in"),
    session.endedBecause && failure(session.endedBecause),
    el("p.soft", "Paste an API key. The first start saves the admin key as admin.key in the data folder."),
    el("input", {
      name: "key",
      type: "password",
      required: true,
      label: "Key",
      placeholder: "gr_…",
      autocomplete: "off",
    }),
    submit,
  ];
  return form(".card.stack.narrow", el("button.primary", "Continue"), build, (values) =>
    signIn(cleaned(values.get("key"))),
  );
}
