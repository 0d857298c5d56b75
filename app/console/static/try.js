// Analysing dropped files without storing them. Each drop has its own address, so Back returns to it.

import { api } from "./api.js";
import { card, el, empty, later, laterCard, load } from "./dom.js";
import { dropZone } from "./files.js";
import { fusionOf } from "./fusion.js";
import { Player } from "./player.js";
import * as results from "./results.js";
import { ifSeekable } from "./seeking.js";
import { showSegments } from "./segments.js";
import { session } from "./session.js";
import { endOf, synthesise } from "./synth.js";
import { tasksFor } from "./tasks.js";

const DROPS_KEPT = 10;
const drops = new Map();
session.addEventListener("change", () => drops.clear());

async function kindOf(file) {
  if (/\.(csv|tsv|txt|json)$/i.test(file.name)) return "table";
  return (await file.slice(0, 256).text()).includes("MThd") ? "midi" : "audio";
}

async function notesOf(file, format) {
  const path = (await kindOf(file)) === "audio" ? "transcriptions" : "notes";
  return api(path, { files: [file], query: { format }, blob: Boolean(format) });
}

const notesCard = (file, notes, player) =>
  laterCard("Notes", "Transcribing…", async () =>
    results.notes(await notes(), { midi: () => notesOf(file, "midi"), name: file.name, player }),
  );
const taskCard = (file, task, player) =>
  laterCard(task.title, "Analysing…", async () =>
    results.answer(task, await api(task.name, { files: [file] }), player),
  );

// The quickest call goes first, so a file that cannot be used is refused once.
// It gives a summary, and a function that starts the slower calls and shows everything.
async function examine(file) {
  const kind = await kindOf(file);
  if (kind !== "audio") {
    const answer = await notesOf(file);
    const player = new Player([async () => synthesise(answer.notes)], endOf(answer.notes));
    return {
      details: () => [
        card(null, player.controls),
        tasksFor(kind).map((task) => taskCard(file, task, player)),
        notesCard(file, () => answer, player),
      ],
    };
  }
  const [first, ...others] = tasksFor(kind);
  const answer = await api(first.name, { files: [file] }).catch((error) => {
    if (error.code !== "too_short") throw error;
    return { refusal: error.message }; // It may still have notes.
  });
  const sources = [() => ifSeekable(file), () => api("audio", { files: [file], blob: true })];
  const player = new Player(sources, answer.evidence?.at(-1).end_s);

  function details() {
    if (!answer.refusal) showSegments(player, api("segments", { files: [file] }));
    return [
      card(null, player.controls),
      el(
        ".columns",
        card(first.title, answer.refusal ? empty(answer.refusal) : results.answer(first, answer, player)),
        others.map((task) => taskCard(file, task, player)),
      ),
      notesCard(file, () => notesOf(file), player),
    ];
  }

  return { summary: answer.label && results.brief(answer), details };
}

// `examination` is that of the file. One that fails for a while is made again.
function folded(file, examination) {
  const [summary, body] = [el("span"), el(".stack")];
  const node = el("details", el("summary", el("strong", file.name), summary), body);
  const untried = [examination];
  load(summary, "Listening…", async () => {
    const examined = await (untried.pop() ?? examine(file));
    const unfold = () => node.open && !body.hasChildNodes() && load(body, null, async () => examined.details());
    node.ontoggle = unfold;
    unfold();
    return examined.summary;
  });
  return node;
}

// A file that is refused by itself, such as a cover among the takes, is left out of the fusion.
function several(files) {
  const examinations = files.map(examine);
  async function fuse() {
    const outcomes = await Promise.allSettled(examinations);
    return fusionOf(files.filter((_, index) => outcomes[index].reason?.isTemporary ?? !outcomes[index].reason));
  }
  const rows = files.map((file, index) => folded(file, examinations[index]));
  return [el(".stack.tight", rows), laterCard("Fusion", "Aligning and fusing…", fuse)];
}

const one = (file) => [el("h3", file.name), later("Listening…", async () => (await examine(file)).details())];

function take(files) {
  const id = String(Date.now());
  drops.set(id, el(".stack", files.length > 1 ? several(files) : one(files[0])));
  if (drops.size > DROPS_KEPT) drops.delete(drops.keys().next().value);
  location.hash = `try/${id}`;
}

export function tryPage(id = [...drops.keys()].at(-1)) {
  const hint = "Several takes of one piece, or a recording and its score, are fused. Nothing is stored.";
  return [el("h1", "Try it"), dropZone("Drop a recording or a MIDI file, or choose one", hint, take), drops.get(id)];
}
