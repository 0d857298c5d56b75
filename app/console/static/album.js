// One album: its tracks' verdicts, the tracks that differ from the rest, and labelling them all.

import { listAddress } from "./address.js";
import { api } from "./api.js";
import { action, ask, button, table } from "./controls.js";
import { card, el, fill, link, patch, tag } from "./dom.js";
import { undoLabel } from "./labels.js";
import { pager } from "./pager.js";
import { sureness } from "./results.js";
import { session } from "./session.js";
import { LIVE_STUDIO, taskNamed } from "./tasks.js";
import { missingTag, trackLink, verdictCell } from "./tracks.js";
import { clock, count, facts, number, percent } from "./words.js";

const TRACKS_SHOWN = 200;
const UNDONE_AT_ONCE = 4;

// The latest "Label all" of each album, as { label, previous }, with a track in `previous` until it is undone.
const undoable = new Map();
session.addEventListener("change", () => undoable.clear());

export const albumName = (album) => album.title ?? album.upc ?? album.id;

// The tracks that differ from most of the others.
function oddOnesOut(tracks) {
  const judged = (label) => tracks.filter((track) => track.verdicts[LIVE_STUDIO]?.label === label);
  const [fewer, more] = [judged("live"), judged("studio")].sort((a, b) => a.length - b.length);
  return fewer.length < more.length ? fewer : [];
}

function heard(track) {
  const audio = track.predictions[LIVE_STUDIO]?.sources?.audio;
  return el("span.soft", audio ? `${audio.label} ${percent(sureness(audio))}` : "–");
}

function trackTable(album, task) {
  const odd = oddOnesOut(album.tracks);
  const cells = (track) => [
    [
      track.track_number &&
        el("span.soft.number", album.disc_count > 1 && `${track.disc_number ?? 1}–`, track.track_number),
      trackLink(track),
      odd.includes(track) && [" ", tag("odd one out", "odd")],
      missingTag(track),
      track.artist !== album.artist && el("small", track.artist),
    ],
    clock(track.duration_s),
    heard(track),
    verdictCell(track, task),
  ];
  return table(["Track", "Length", "Sound alone", "Verdict"], album.tracks, cells);
}

// Resolves to how many tracks were left alone, because they had been labelled again or deleted since.
async function undoAll(task, { label, previous }, onProgress) {
  let kept = 0;
  const entries = previous.entries(); // Shared, so that each track is taken once.
  async function work() {
    for (const [trackId, before] of entries) {
      await undoLabel(trackId, task, label, before).catch((error) => {
        if (![404, 409].includes(error.status)) throw error;
        kept += 1;
      });
      previous.delete(trackId);
      onProgress(previous.size);
    }
  }
  await Promise.all(Array.from({ length: UNDONE_AT_ONCE }, work));
  return kept;
}

function labelling(id, task, onChanged) {
  const report = el(".stack", { role: "status" });

  function offerUndo() {
    const step = undoable.get(id);
    if (!step) return;
    const text = el("p.grow", `Labelled ${count(step.previous.size, "track")} ${step.label}.`);
    const undo = action("", "Undo", async () => {
      const kept = await undoAll(task, step, (left) => fill(text, `Undoing: ${number(left)} left…`));
      if (undoable.get(id) === step) undoable.delete(id);
      const others = kept > 0 && `, except on ${count(kept, "track")} that someone has changed since`;
      fill(report, card(null, el("p", "The earlier labels are back", others, ".")));
      onChanged();
    });
    fill(report, card(null, el(".row", text, step.previous.size > 0 && undo)));
  }

  function labelAll(label) {
    const body = el("p", `Every track of the album will be labelled ${label}, in place of any label that it has.`);
    ask({ title: `Label the album ${label}?`, body, verb: `Label ${label}` }, async (_, call) => {
      const { previous } = await api(`albums/${id}/labels/${task.name}`, { method: "PUT", json: { label }, ...call });
      const changed = Object.entries(previous).filter(([, before]) => before.label !== label || !before.reviewed);
      undoable.set(id, { label, previous: new Map(changed) });
      offerUndo();
      onChanged();
    });
  }

  offerUndo();
  return { report, buttons: task.labels.map((label) => button("", `Label all ${label}`, () => labelAll(label))) };
}

function heading(album) {
  const details = facts(
    album.artist,
    count(album.track_count, "track"),
    album.disc_count > 1 && count(album.disc_count, "disc"),
    album.upc,
  );
  return [el(".row", el("h1", albumName(album)), album.verdict && tag(album.verdict)), el("p.soft", details)];
}

export function albumPage(id) {
  const task = taskNamed(LIVE_STUDIO);
  const { report, buttons } = labelling(id, task, () => list.refresh());
  const [top, actions] = [el(".grow"), el(".row", { hidden: true }, buttons)];
  let album;

  async function fetchPage(query) {
    album = await api(`albums/${id}`, { query });
    patch(top, heading(album));
    actions.hidden = !session.may("write");
    return { items: album.tracks, next_cursor: album.next_cursor };
  }

  const list = pager({
    fetchPage,
    render: (tracks) => trackTable({ ...album, tracks }, task),
    isChanging: (tracks) => tracks.some((track) => track.status === "pending"),
    limit: TRACKS_SHOWN,
  });
  return [link(listAddress("albums"), "← Albums"), el(".row", top, actions), report, card(null, list.node)];
}
