// The part of the address after "#": "page/id?query". A list keeps its filters and its page there, where Back, a
// reload and a copied link find them.

import { session } from "./session.js";

const CURSOR = "after"; // Once for each page before the one shown.

function parts() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  return { path, query: new URLSearchParams(query) };
}

export function currentAddress() {
  const { path, query } = parts();
  const [page, id] = path.split("/");
  return {
    page,
    id: id?.replace(/[^\w.-]|\.\./g, "_"), // Ids go into API paths, where anything else could reach another call.
    query: Object.fromEntries(query),
    cursors: query.getAll(CURSOR),
  };
}

// Each of `changes` is a value or a list of them. An empty one is removed.
export function keepQuery(changes) {
  const { path, query } = parts();
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  history.replaceState(null, "", query.size ? `#${path}?${query}` : `#${path}`);
  rememberAddress();
}

export const keepCursors = (cursors) => keepQuery({ [CURSOR]: cursors });

export function rememberAddress() {
  const { page, id } = currentAddress();
  if (!id) session.keep(`address ${page}`, location.hash);
}

// A list as it was last seen.
export const listAddress = (page) => session.recall(`address ${page}`) ?? `#${page}`;
