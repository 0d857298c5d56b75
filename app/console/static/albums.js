// The albums, with their verdicts.

import { keepQuery } from "./address.js";
import { albumName } from "./album.js";
import { api } from "./api.js";
import { select, table } from "./controls.js";
import { card, el, empty, link, planner, tag } from "./dom.js";
import { pager } from "./pager.js";
import { number } from "./words.js";

const TYPING_MS = 250;
const VERDICTS = { "": "All albums", live: "Live", studio: "Studio", mixed: "Mixed" };

export function albumsPage({ q = "", verdict = "" }) {
  const search = el("input.grow", {
    type: "search",
    value: q,
    maxLength: 200,
    label: "Search",
    placeholder: "Search albums, artists and UPCs",
  });
  const filter = select({ label: "Verdict", onchange: apply }, VERDICTS, verdict);
  const query = () => ({ q: search.value, verdict: filter.value });
  const cells = (album) => [
    [link(`#albums/${album.id}`, albumName(album)), el("small", album.artist)],
    number(album.track_count),
    album.verdict ? tag(album.verdict) : el("span.soft", "–"),
  ];

  function render(albums) {
    if (albums.length) return table(["Album", "Tracks", "Verdict"], albums, cells);
    return empty(
      search.value || filter.value ? "No album matches." : "No albums yet. They are read from the tracks' tags.",
    );
  }

  function apply() {
    keepQuery(query());
    list.restart();
  }

  const list = pager({ fetchPage: (paging) => api("albums", { query: { ...query(), ...paging } }), render });
  const plan = planner(search);
  search.oninput = () => plan(TYPING_MS, apply);
  return [el("h1", "Albums"), card(null, el(".row", search, filter), list.node)];
}
