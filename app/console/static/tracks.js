// What every page that shows a stored track needs of it.

import { api, nullIfMissing } from "./api.js";
import { table } from "./controls.js";
import { el, link, tag } from "./dom.js";
import { Player } from "./player.js";
import { brief } from "./results.js";
import { ifSeekable } from "./seeking.js";
import { showSegments } from "./segments.js";
import { session } from "./session.js";
import { synthesise } from "./synth.js";
import { tasksFor } from "./tasks.js";
import { clock, facts, titleOf } from "./words.js";

export const trackLink = (track) => link(`#catalogue/${track.track_id ?? track.id}`, titleOf(track));
export const missingTag = (track) => track.missing && [" ", tag("missing from its source", "missing")];
export const trackCell = (track) => [
  trackLink(track),
  missingTag(track),
  el("small", facts(track.artist, track.album)),
];
export const notesOf = (track, format) => api(`tracks/${track.id}/notes`, { query: { format }, blob: Boolean(format) });

// Null if there is nothing to play.
export function playerOf(track) {
  const fetched = (part) => api(`tracks/${track.id}/${part}`, { blob: true });
  if (track.kind === "midi")
    return new Player([async () => synthesise((await notesOf(track)).notes)], track.duration_s);
  if (!track.file_kept) return null;
  return new Player([() => fetched("file").then(ifSeekable), () => fetched("audio")], track.duration_s);
}

export function drawSegments(track, player) {
  if (player && track.kind === "audio") showSegments(player, api(`tracks/${track.id}/segments`).catch(nullIfMissing));
}

export const controlsOf = (player) =>
  player?.controls ?? el("p.soft", "The audio was not kept, so it cannot be played.");

// A label that came with the file, and that no person has confirmed. It does not decide the verdict.
export function unreviewedLabel(track, task) {
  const label = track.labels[task.name];
  return label && !track.labels_reviewed[task.name] && el("small", `labelled ${label}, not reviewed`);
}

// A table's cell: the verdict, what decided it, and what says otherwise.
export function verdictCell(track, task) {
  const [verdict, prediction] = [track.verdicts[task.name], track.predictions[task.name]];
  if (verdict?.decided_by === "label") {
    const isDisputed = prediction?.label && prediction.label !== verdict.label;
    const dispute = isDisputed && el("small", `predicted ${prediction.label}`);
    return [tag(verdict.label), " ", el("span.soft", "reviewed"), dispute];
  }
  const isUnfinished = !prediction && track.status !== "analysed" && task === tasksFor(track.kind)[0];
  const status = track.status === "pending" ? tag("being analysed") : tag("analysis failed", "failed");
  return [isUnfinished ? status : brief(prediction), unreviewedLabel(track, task)];
}

export function trackTable(tracks, tasks = session.tasks) {
  const cells = (track) => [
    trackCell(track),
    clock(track.duration_s),
    ...tasks.map((task) => verdictCell(track, task)),
  ];
  return table(["Track", "Length", ...tasks.map((task) => task.title)], tracks, cells);
}
