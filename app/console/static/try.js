// Analyse dropped files without storing them.

import { api } from "./api.js";
import { INPUT_COLOURS, silence } from "./charts.js";
import { card, dropZone, el, fill, later, table } from "./dom.js";
import * as results from "./results.js";

const startOf = async (file) => new TextDecoder("latin1").decode(await file.slice(0, 256).arrayBuffer());

// Fusing a file with itself gives its notes, whether it is audio, MIDI or CSV.
async function notesOf(file, format) {
  const options = { query: { format }, blob: Boolean(format) };
  const written = /MThd|onset/i.test(await startOf(file));
  return written ? api("fusions", { files: [file, file], ...options }) : api("transcriptions", { files: [file], ...options });
}

async function analyse(file) {
  const files = [file];
  const isMidi = (await startOf(file)).includes("MThd");
  const label = async () => results.liveStudio(await api("live-studio", { files }), async () => file);
  const name = async () => results.composer(await api("composer", { files }));
  const roll = async () => results.notes(await notesOf(file), () => notesOf(file, "midi"), file.name);
  return [
    el("h3", file.name),
    el(".columns", !isMidi && card("Live or studio", later("Listening…", label)), card("Composer", later("Comparing styles…", name))),
    card("Notes", later("Transcribing…", roll)),
  ];
}

async function fuse(files) {
  const fusion = await api("fusions", { files });
  const aligned = [];
  for (const [index, { used, offset_s, drift }] of fusion.inputs.entries()) {
    const undo = (s) => (s - offset_s) / (1 + drift);
    const own = used ? (await notesOf(files[index])).notes : [];
    aligned.push(own.map((note) => ({ ...note, onset_s: undo(note.onset_s), offset_s: undo(note.offset_s) })));
  }
  const rows = fusion.inputs.map((input, index) => [
    [el("span.swatch", { style: { background: INPUT_COLOURS[index % INPUT_COLOURS.length] } }), input.name],
    input.note_count,
    input.used ? `${input.offset_s.toFixed(3)} s` : "left out",
    input.distance?.toFixed(2) ?? "–",
  ]);
  const midi = () => api("fusions", { files, query: { format: "midi" }, blob: true });
  return [results.notes(fusion, midi, "fusion", aligned), table(["Input", "Notes", "Offset", "Distance from the result"], rows)];
}

export function tryPage() {
  const output = el(".stack");
  const take = (files) => {
    silence();
    const several = files.length > 1;
    fill(output, several ? card("Fusion", later("Aligning and fusing…", () => fuse(files))) : later("Reading…", () => analyse(files[0])));
  };
  return [
    el("h1", "Try it"),
    dropZone("Drop a recording or a MIDI file, or choose one", "Several takes of one performance are fused. Nothing is stored.", take),
    output,
  ];
}
