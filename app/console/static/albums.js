// Albums, with their verdicts and the tracks that differ from the rest.

import { keepQuery, listAddress } from "./address.js";
import { api } from "./api.js";
import { ask, button, select, table } from "./controls.js";
import { card, el, empty, link, load, planner, tag } from "./dom.js";
import { pager } from "./pager.js";
import { brief, sureness } from "./results.js";
import { session } from "./session.js";
import { trackLink } from "./tracks.js";
import { clock, count, facts, percent } from "./words.js";

const TASK = "live-studio";
const TYPING_MS = 250;
const REFRESH_MS = 1500;
const VERDICTS = { "": "All albums", live: "Live", studio: "Studio", mixed: "Mixed" };

const nameOf = (album) => album.title ?? album.upc ?? album.id;
const verdictOf = (album) => (album.verdict ? tag(album.verdict) : el("span.soft", "–"));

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
    [link(`#albums/${album.id}`, nameOf(album)), el("small", album.artist)],
    album.track_count,
    verdictOf(album),
  ];

  function render(albums) {
    if (albums.length) return table(["Album", "Tracks", "Verdict"], albums.map(cells));
    return empty(
      search.value || filter.value ? "No album matches." : "No albums yet. They are read from the tracks' tags.",
    );
  }

  function apply() {
    keepQuery("albums", query());
    list.restart();
  }

  const list = pager({ fetchPage: (paging) => api("albums", { query: { ...query(), ...paging } }), render });
  const plan = planner(search);
  search.oninput = () => plan(TYPING_MS, apply);
  keepQuery("albums", query());
  return [el("h1", "Albums"), card(null, el(".row", search, filter), list.node)];
}

// As the album's verdict counts a track: by its reviewed label, or else by its prediction.
const takenFor = (track) => (track.labels_reviewed[TASK] ? track.labels[TASK] : track.predictions[TASK]?.label);

// The tracks that differ from most of the album.
function oddOnesOut(tracks) {
  const taken = (label) => tracks.filter((track) => takenFor(track) === label);
  const [fewer, more] = [taken("live"), taken("studio")].sort((a, b) => a.length - b.length);
  return fewer.length < more.length ? fewer : [];
}

function heard(track) {
  const audio = track.predictions[TASK]?.sources?.audio;
  return audio ? el("span.soft", `${audio.label} ${percent(sureness(audio))}`) : el("span.soft", "–");
}

function albumView(album, refresh) {
  const odd = oddOnesOut(album.tracks);
  const labelAll = (label) => {
    const body = el(
      "p",
      `${count(album.tracks.length, "track")} will be labelled ${label}, in place of any label that they have.`,
    );
    ask({ title: `Label the album ${label}?`, body, verb: `Label ${label}` }, async () => {
      await api(`albums/${album.id}/labels/${TASK}`, { method: "PUT", json: { label } });
      refresh();
    });
  };
  const cells = (track) => [
    [
      track.track_number &&
        el("span.soft.number", album.disc_count > 1 && `${track.disc_number ?? 1}–`, track.track_number),
      trackLink(track),
      odd.includes(track) && [" ", tag("odd one out", "odd")],
      track.artist !== album.artist && el("small", track.artist),
    ],
    clock(track.duration_s),
    heard(track),
    track.status === "analysed" ? brief(track.predictions[TASK]) : tag(track.status),
    track.labels[TASK] ? tag(track.labels[TASK]) : el("span.soft", "–"),
  ];
  const details = facts(
    album.artist,
    count(album.track_count, "track"),
    album.disc_count > 1 && count(album.disc_count, "disc"),
    album.upc,
  );
  return [
    el(
      ".row",
      el(
        ".grow",
        el(".row", el("h1", nameOf(album)), album.verdict && tag(album.verdict)),
        el("p.soft", details),
      ),
      session.may("write") &&
        el(
          ".row",
          ["live", "studio"].map((label) => button("", `Label all ${label}`, () => labelAll(label))),
        ),
    ),
    card(null, table(["Track", "Length", "Sound alone", "Predicted", "Your label"], album.tracks.map(cells))),
  ];
}

export function albumPage(id) {
  const view = el(".stack");
  const plan = planner(view);
  const refresh = (text) =>
    load(view, text, async () => {
      const album = await api(`albums/${id}`);
      if (album.tracks.some((track) => track.status === "pending")) plan(REFRESH_MS, refresh);
      return albumView(album, refresh);
    });
  return [link(listAddress("albums"), "← Albums"), refresh("Loading…")];
}
