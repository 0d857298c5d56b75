// One track: its fields, labels and results.

import { listAddress } from "./address.js";
import { api, nullIfMissing } from "./api.js";
import { action } from "./controls.js";
import { card, el, failure, fill, later, link, load, loading, planner, tag } from "./dom.js";
import { labelEditor, labelOf } from "./labels.js";
import { inEditorsWords } from "./messages.js";
import { silence } from "./player.js";
import * as results from "./results.js";
import { session } from "./session.js";
import { LIVE_STUDIO, taskNamed } from "./tasks.js";
import { trackActions } from "./track-actions.js";
import { controlsOf, drawSegments, missingTag, notesOf, playerOf, trackTable, unreviewedLabel } from "./tracks.js";
import { clock, facts, size, titleOf } from "./words.js";

const REFRESH_MS = 1000;
const VERSIONS_SHOWN = 100;
const NOTES = { name: "transcription", title: "Notes" };
const DECIDED_BY = { label: "by a reviewed label", prediction: "by the model" };

function heading(track) {
  const album = track.album_id && link(`#albums/${track.album_id}`, track.album ?? "Album");
  const { supplier } = track;
  const music = facts(track.composer, track.work, track.genre, track.year, results.musicalFacts(track));
  const file = facts(
    track.disc_number > 1 && `disc ${track.disc_number}`,
    track.track_number && `track ${track.track_number}`,
    clock(track.duration_s),
    size(track.bytes),
    track.isrc,
    track.external_id,
  );
  const from = supplier && [" · from ", link(`#catalogue?${new URLSearchParams({ supplier })}`, supplier)];
  return [
    el(".row", el("h1", titleOf(track)), track.status === "pending" && tag("being analysed"), missingTag(track)),
    el("p", track.artist, track.artist && album && " · ", album),
    el("p.soft", music),
    el("p.soft", file, from),
  ];
}

function verdictRow(track, task) {
  const verdict = track.verdicts[task.name];
  return [
    el("h2", "Verdict"),
    verdict?.label ? [tag(verdict.label), el("small", DECIDED_BY[verdict.decided_by])] : el("small", "none"),
    el("span.grow"),
    unreviewedLabel(track, task),
  ];
}

// Null if the track has no result of this analysis.
async function result(track, analysis, player) {
  if (analysis === NOTES) {
    const answer = await notesOf(track).catch(nullIfMissing);
    return answer && results.notes(answer, { midi: () => notesOf(track, "midi"), name: titleOf(track), player });
  }
  if (!track.predictions[analysis.name]) return null;
  const answer = await api(`tracks/${track.id}/results/${analysis.name}`).catch(nullIfMissing);
  return answer && results.answer(analysis, answer, player);
}

async function otherVersions(track) {
  const { items, next_cursor } = await api(`tracks/${track.id}/versions`, { query: { limit: VERSIONS_SHOWN } });
  const more = next_cursor && el("small", `These are the first ${VERSIONS_SHOWN}.`);
  return items.length > 0 && card("Other versions of this song", trackTable(items, [taskNamed(LIVE_STUDIO)]), more);
}

function lacking(track, analysis, onSaved) {
  if (track.status === "pending") return loading("Analysing…");
  const error = track.errors[analysis];
  const run = async () => onSaved(await api(`tracks/${track.id}/analyses`, { json: { analyses: [analysis] } }));
  return el(
    ".row",
    el(".grow", error ? failure(inEditorsWords(error.detail)) : el("p.soft", "This analysis has not been run.")),
    session.may("write") && action("", error ? "Run it again" : "Run it", run),
  );
}

// Each part is drawn again only when what it shows has changed, so typing and listening go on undisturbed.
function part(shows, draw) {
  let shown;
  return (track) => {
    const now = JSON.stringify(shows(track));
    if (now !== shown) draw(track);
    shown = now;
  };
}

function trackView(first) {
  const [top, sound, versions, problem] = [el(".grow"), card(null), el(".stack"), el(".stack")];
  const plan = planner(top);
  let latest, player;

  function newPlayer(track) {
    silence();
    player = playerOf(track);
    fill(sound, controlsOf(player));
  }

  const parts = [
    part(
      (track) => track,
      (track) => fill(top, heading(track)),
    ),
    part((track) => [track.sha256, track.file_kept], newPlayer),
    part(
      (track) => [track.sha256, track.file_kept, track.status],
      (track) => drawSegments(track, player),
    ),
    part(
      (track) => [track.title, track.version, track.artist],
      (track) => load(versions, null, () => otherVersions(track)),
    ),
  ];

  function resultCard(analysis) {
    const { name, title, kinds } = analysis;
    const [answer, verdict, editor] = [el(".stack"), el(".row"), el(".row")];
    const node = el("section.card.result", { label: title }, el("h2", title), answer);
    const drawAnswer = (track) =>
      load(
        answer,
        !answer.hasChildNodes() && "Loading…",
        async () => (await result(track, analysis, player)) ?? lacking(track, name, show),
      );
    parts.push(part((track) => [track.sha256, track.status, track.errors[name], track.predictions[name]], drawAnswer));
    if (analysis === NOTES) return node;
    node.append(el(".stack.footer", verdict, session.may("write") ? editor : null));
    parts.push((track) => {
      node.hidden = !kinds.includes(track.kind);
      fill(verdict, verdictRow(track, analysis));
    });
    parts.push(
      part(
        (track) => labelOf(track, analysis),
        (track) => fill(editor, labelEditor(track, analysis, show)),
      ),
    );
    return node;
  }

  function show(track) {
    latest = track;
    for (const update of parts) update(track);
    if (track.status === "pending")
      plan(REFRESH_MS, () => load(problem, null, async () => show(await api(`tracks/${track.id}`))));
  }

  const actions =
    session.may("write") &&
    el(
      ".row",
      trackActions(() => latest, show),
    );
  const [labelled, notes] = [el(".columns", session.tasks.map(resultCard)), resultCard(NOTES)];
  show(first);
  return [el(".row", top, actions), problem, sound, labelled, versions, notes];
}

export function trackPage(id) {
  return [
    link(listAddress("catalogue"), "← Catalogue"),
    later("Loading…", async () => trackView(await api(`tracks/${id}`))),
  ];
}
