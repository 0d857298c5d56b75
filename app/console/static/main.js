// Choosing the page from the address.

import { currentAddress, rememberAddress } from "./address.js";
import { albumPage } from "./album.js";
import { albumsPage } from "./albums.js";
import { blocksPage } from "./blocks.js";
import { cataloguePage } from "./catalogue.js";
import { card, el, empty, fill } from "./dom.js";
import { catchDrops } from "./files.js";
import { importPage, importsPage } from "./imports.js";
import { modelsPage } from "./models.js";
import { silence } from "./player.js";
import { reviewPage } from "./review.js";
import { session } from "./session.js";
import { signIn, signInPage } from "./signin.js";
import { suppliersPage } from "./suppliers.js";
import { trackPage } from "./track.js";
import { tryPage } from "./try.js";
import { versionPage } from "./version.js";

// `list` is given the address's query, and `item` its id and its query.
const PAGES = {
  try: { title: "Try it", scopes: ["analyze"], list: () => tryPage(), item: tryPage },
  catalogue: { title: "Catalogue", scopes: ["read"], list: cataloguePage, item: trackPage },
  albums: { title: "Albums", scopes: ["read"], list: albumsPage, item: albumPage },
  review: { title: "Review", scopes: ["read", "write"], list: reviewPage },
  imports: { title: "Imports", scopes: ["write"], list: importsPage, item: importPage },
  suppliers: { title: "Suppliers", scopes: ["read"], list: suppliersPage },
  blocks: { title: "Blocks", scopes: ["read"], list: blocksPage },
  models: { title: "Models", scopes: ["admin"], list: modelsPage, item: versionPage },
};
const [main, nav, readOnly, signOut] = ["main", "nav", "#read-only", "#sign-out"].map((s) => document.querySelector(s));

function showPage() {
  const { page: asked, id, query } = currentAddress();
  const lacking = (name) => PAGES[name].scopes.find((scope) => !session.may(scope));
  const allowed = Object.keys(PAGES).filter((name) => !lacking(name));
  const name = Object.hasOwn(PAGES, asked) ? asked : (allowed[0] ?? "try");
  const { title, list, item } = PAGES[name];
  if (name !== asked) history.replaceState(null, "", `#${name}`);
  rememberAddress();
  document.title = `${title} · Greenroom`;
  fill(
    nav,
    allowed.map((each) => el("a", { href: `#${each}`, ariaCurrent: each === name ? "page" : null }, PAGES[each].title)),
  );
  if (lacking(name))
    fill(main, el("h1", title), card(null, empty(`This page needs a key with the scope “${lacking(name)}”.`)));
  else fill(main, id && item ? item(id, query) : list(query));
  main.focus({ preventScroll: true });
}

function show() {
  silence();
  document.querySelector("dialog")?.close();
  nav.hidden = signOut.hidden = !session.identity;
  readOnly.hidden = !session.may("read") || session.may("write");
  if (session.identity) showPage();
  else fill(main, signInPage()).querySelector("input").focus();
}

catchDrops();
signOut.onclick = () => session.end();
session.addEventListener("change", show);
addEventListener("hashchange", show);
if (session.key) signIn(session.key).catch((error) => session.key && session.end(error.message));
else show();
