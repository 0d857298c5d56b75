// The stored tracks, and one track's results.

import { api } from "./api.js";
import { action, card, clock, dropZone, el, empty, failure, fill, later, load, percent, select, table, tag } from "./dom.js";
import * as results from "./results.js";

const FILTERS = {
  "": "All tracks",
  "predicted=live": "Sounds live",
  "predicted=studio": "Sounds like a studio",
  "uncertain=true": "Uncertain",
  "status=pending": "Being analysed",
  "status=failed": "Failed",
};
export const titleOf = (track) => track.title ?? track.external_id ?? track.id;
export const fileOf = (track) => () => api(`tracks/${track.id}/file`, { blob: true });

function verdict(track, task) {
  const [label, guess] = [track.labels[task], track.predictions[task]];
  if (label) return [tag(label), " ", el("span.soft", "your label")];
  if (!guess?.label) return el("span.soft", guess ? "none known" : "–");
  return [tag(guess.label), " ", el("span.soft", percent(guess.confidence) + (guess.uncertain ? " ?" : ""))];
}

const cells = (track) => [
  [el("a", { href: `#catalogue/${track.id}` }, titleOf(track)), el("small", track.artist)],
  clock(track.duration_s),
  track.status === "analysed" ? verdict(track, "live-studio") : tag(track.status),
  verdict(track, "composer"),
];

export function cataloguePage(id) {
  if (id) return later("Loading…", () => trackPage(encodeURIComponent(id)));
  const [list, progress] = [el(".stack"), el(".stack", { role: "status" })];
  let [cursors, timer] = [[], null];
  const show = (text) =>
    load(list, text, async () => {
      const query = { q: search.value, cursor: cursors.at(-1), limit: 25, ...Object.fromEntries(new URLSearchParams(filter.value)) };
      const { items, next_cursor } = await api("tracks", { query });
      if (items.some((track) => track.status === "pending")) after(1500, () => list.isConnected && show());
      if (!items.length) return empty(search.value || filter.value ? "No track matches." : "No tracks yet. Add some above, or run greenroom import.");
      const turn = (text, change) => el("button", { onclick: () => (change(), show()) }, text);
      return [
        table(["Track", "Length", "Live or studio", "Composer"], items.map(cells)),
        el(".row", cursors.length > 0 && turn("Newer", () => cursors.pop()), next_cursor && turn("Older", () => cursors.push(next_cursor))),
      ];
    });
  const after = (ms, work) => {
    clearTimeout(timer);
    timer = setTimeout(work, ms);
  };
  const restart = () => ((cursors = []), show());
  const search = el("input.grow", { type: "search", placeholder: "Search titles, artists and ids", label: "Search", oninput: () => after(250, restart) });
  const filter = select("Filter", FILTERS, restart);
  const upload = async (files) => {
    const problems = [];
    for (const [index, file] of files.entries()) {
      fill(progress, el("p.loading", `Uploading ${index + 1} of ${files.length}…`), problems);
      await api("tracks", { files: [file], fields: { title: file.name.replace(/\.\w{2,4}$/, "") } }).catch((error) =>
        problems.push(failure({ message: `${file.name}: ${error.message}` })),
      );
      restart();
    }
    fill(progress, problems);
  };
  return [
    el("h1", "Catalogue"),
    dropZone("Drop tracks to add them, or choose some", "They are stored and analysed.", upload),
    progress,
    card(null, el(".row", search, filter), show("Loading…")),
  ];
}

async function trackPage(id) {
  const track = await api(`tracks/${id}`);
  const part = (analysis, title, work) =>
    card(title, track.errors[analysis] ? failure({ message: track.errors[analysis].detail }) : later("Loading…", work));
  const result = (task) => api(`tracks/${id}/results/${task}`);
  const midi = () => api(`tracks/${id}/notes`, { query: { format: "midi" }, blob: true });
  const remove = async () => {
    if (!confirm("Delete this track with its audio and results?")) return;
    await api(`tracks/${id}`, { method: "DELETE" });
    location.hash = "catalogue";
  };
  const facts = [track.artist, clock(track.duration_s), track.external_id, track.isrc].filter(Boolean).join(" · ");
  const labels = Object.values(track.labels).map((label) => tag(`your label: ${label}`, label));
  return [
    el("a", { href: "#catalogue" }, "← Catalogue"),
    el(".row", el(".grow", el("h1", titleOf(track)), el("p.soft", facts)), labels, action("", "Delete", remove)),
    track.status === "pending"
      ? card(null, empty("This track is still being analysed."))
      : [
          el(
            ".columns",
            track.kind === "audio" && part("live-studio", "Live or studio", async () => results.liveStudio(await result("live-studio"), fileOf(track))),
            part("composer", "Composer", async () => results.composer(await result("composer"))),
          ),
          part("transcription", "Notes", async () => results.notes(await api(`tracks/${id}/notes`), midi, titleOf(track))),
        ],
  ];
}
