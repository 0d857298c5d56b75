// Signing in, and choosing the page from the address.

import { api, session } from "./api.js";
import { cataloguePage } from "./catalogue.js";
import { silence } from "./charts.js";
import { el, failure, fill } from "./dom.js";
import { modelsPage } from "./models.js";
import { reviewPage } from "./review.js";
import { tryPage } from "./try.js";

const PAGES = { try: tryPage, catalogue: cataloguePage, review: reviewPage, models: modelsPage };
const [main, nav, signOut] = ["main", "nav", "#sign-out"].map((selector) => document.querySelector(selector));

function signInPage() {
  const input = el("input", { type: "password", required: true, label: "Key", placeholder: "gr_…", autocomplete: "off" });
  const problem = el("div");
  const onsubmit = async (event) => {
    event.preventDefault();
    session.key = input.value.trim();
    await api("me").then(show, (error) => {
      session.key = null;
      fill(problem, failure(error));
    });
  };
  const hint = "Paste an API key. The first start saves the admin key as admin.key in the data folder.";
  return el("form.card.stack.narrow", { onsubmit }, el("h1", "Sign in"), el("p.soft", hint), input, el("button.primary", "Continue"), problem);
}

function show() {
  const [asked, id] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : "try";
  silence();
  nav.hidden = signOut.hidden = !session.key;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  fill(main, session.key ? PAGES[name](id) : signInPage());
  (session.key ? main : main.querySelector("input")).focus({ preventScroll: true });
}

signOut.onclick = () => {
  session.key = null;
  show();
};
addEventListener("hashchange", show);
show();
