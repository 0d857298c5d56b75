// Several takes or scores of one piece, fused: the notes, and how each input differs from them.

import { api } from "./api.js";
import { timeMaps } from "./charts.js";
import { table } from "./controls.js";
import { el } from "./dom.js";
import { inputColour } from "./pianoroll.js";
import { Player } from "./player.js";
import * as results from "./results.js";
import { endOf, synthesise } from "./synth.js";
import { count, facts, number, percent } from "./words.js";

const MAX_FUSED = 16;
const NOTICED_S = 0.05;
const NOTICED_DRIFT = 0.005;

function timing({ offset_s, drift, transposition, time_map }) {
  const by = (amount, text, more, less) => `${text} ${amount > 0 ? more : less}`;
  return facts(
    Math.abs(offset_s) >= NOTICED_S && by(offset_s, `${Math.abs(offset_s).toFixed(2)} s`, "later", "earlier"),
    Math.abs(drift) >= NOTICED_DRIFT && by(drift, `${Math.round(100 * Math.abs(drift))}%`, "longer", "shorter"),
    transposition && by(transposition, count(Math.abs(transposition), "semitone"), "higher", "lower"),
    time_map.length > 1 && count(time_map.length - 1, "jump"),
  );
}

function cells(input, index) {
  const name = [el("span.swatch", { style: { background: inputColour(index) } }), input.name];
  if (!input.used) return [name, number(input.note_count), "left out", "–", "–", "–"];
  return [
    name,
    number(input.note_count),
    timing(input) || "in time",
    number(input.missing_notes.length),
    number(input.extra_notes.length),
    percent(input.weight),
  ];
}

export async function fusionOf(files) {
  if (files.length < 2) return el("p.soft", "Fewer than two of the files can be used, so nothing is fused.");
  if (files.length > MAX_FUSED) return el("p.soft", `At most ${MAX_FUSED} files are fused at once.`);
  const fusion = await api("fusions", { files }).catch((error) => {
    if (error.code !== "different_performances") throw error;
  });
  if (!fusion) return el("p.soft", "These are not the same piece, so nothing is fused.");
  const { notes, inputs } = fusion;
  const midi = () => api("fusions", { files, query: { format: "midi" }, blob: true });
  const player = new Player([async () => synthesise(notes)], endOf(notes));
  const maps = inputs.map(({ time_map }, index) => ({ passages: time_map, colour: inputColour(index) }));
  return [
    player.controls,
    results.notes(fusion, { midi, name: "fusion", extras: inputs.map((input) => input.extra_notes), player }),
    table(["File", "Notes", "Against the result", "Missing notes", "Extra notes", "Weight"], inputs, cells),
    el("small", "The result keeps the first file's timing. Each file's extra notes are drawn in its colour."),
    inputs.some((input) => input.used && timing(input)) && timeMaps(maps),
  ];
}
