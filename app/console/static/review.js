// Review: listen to the telling part, and label with one key.

import { api, nullIfMissing } from "./api.js";
import { button } from "./controls.js";
import { card, el, empty, failure, fill, laterCard, loading, tag } from "./dom.js";
import { tellingPart_s } from "./evidence.js";
import { labelForm, UNKNOWN } from "./labels.js";
import { pianoRoll } from "./pianoroll.js";
import { silence } from "./player.js";
import * as results from "./results.js";
import { ReviewQueue } from "./review-queue.js";
import { session } from "./session.js";
import { LIVE_STUDIO, taskTabs } from "./tasks.js";
import { controlsOf, drawSegments, notesOf, playerOf, trackLink, unreviewedLabel } from "./tracks.js";
import { ApiError } from "./transport.js";
import { capitalised, count, facts, number } from "./words.js";

const REASONS = {
  uncertain: "the model is unsure",
  views_disagree: "the evidence is mixed",
  title_contradicts_audio: "the text contradicts the sound",
  album_contradicts_audio: "the album contradicts the sound",
  credit_contradicts_audio: "the credit contradicts the notes",
  label_contradicts_audio: "the label contradicts the sound",
};
const INTRODUCTION = "These tracks would teach the model most. Your labels feed the next co-training.";
const NO_ANSWER = "The track has been deleted, or has a new file that is being analysed.";
const COMMAND_KEYS = "prtnu";
const KEYED_NAMES = 4;

// They outlive the page, so that Undo still works after a look at a track.
let queues = {};
session.addEventListener("change", () => (queues = {}));
addEventListener(
  "beforeunload",
  (event) => Object.values(queues).some((queue) => queue.isBusy) && event.preventDefault(),
);

const keyed = (key, text, onclick) =>
  Object.assign(button("", [text, el("kbd", key.toUpperCase())], onclick), { ariaKeyShortcuts: key });

// A label's key is its initial, if every label has a free one, and otherwise its number.
function choices(track, task, answer) {
  const choice = (key, text, label) => keyed(key, text, () => answer(label));
  if (!task.any_label) {
    const initials = task.labels.map((label) => label[0].toLowerCase());
    const areFree = new Set([...initials, ...COMMAND_KEYS]).size === initials.length + COMMAND_KEYS.length;
    return task.labels.map((label, index) =>
      choice(areFree ? initials[index] : String(index + 1), capitalised(label), label),
    );
  }
  const ranked = Object.entries(track.predictions[task.name]?.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  return [
    ranked.slice(0, KEYED_NAMES).map(([name], index) => choice(String(index + 1), name, name)),
    choice("0", "Someone else", UNKNOWN),
  ];
}

export function reviewPage(query) {
  const { task, tabs } = taskTabs("review", query.task);
  const queue = (queues[task.name] ??= new ReviewQueue(task));
  const [stage, waiting, said] = [
    el(".stack.stage", loading("Loading…")),
    el("span.soft"),
    el(".grow.soft.said", { role: "status" }, INTRODUCTION),
  ];
  const undo = keyed("u", "Undo", () => take(() => queue.undo()));
  const replayText = task.name === LIVE_STUDIO ? "Replay the telling part" : "Play from the start";
  let player = null;
  let isListening = false; // Whoever moves on while a track plays hears the next one at once.

  async function take(step) {
    if (!queue.isBusy) isListening = player?.isPlaying ?? false;
    stage.inert = true;
    undo.disabled = false; // Undo waits its turn, and then takes back this very step.
    const error = await step().then(
      () => null,
      (thrown) => thrown,
    );
    fill(said, error ? failure(error.message) : queue.lastStep || INTRODUCTION);
    if (!queue.isBusy && stage.isConnected) render(error);
  }

  function question(track) {
    const answer = (label) => take(() => queue.answer(track, label));
    const reasons = track.predictions[task.name]?.review_reasons ?? [];
    const fetchResult = () => api(`tracks/${track.id}/results/${task.name}`).catch(nullIfMissing);
    const untried = [fetchResult()];
    const start_s = untried[0].then(tellingPart_s, () => 0);
    const own = (player = playerOf(track));
    const replay = async () => {
      const from_s = await start_s;
      if (own === player) own.play(from_s);
    };
    own?.cue(start_s);
    drawSegments(track, own);
    if (isListening) own?.play();
    const asking = card(
      null,
      el("", el("h3", trackLink(track)), el("p.soft", facts(track.artist, track.album, track.composer))),
      el(
        ".row",
        reasons.map((reason) => tag(REASONS[reason] ?? reason.replaceAll("_", " "))),
        unreviewedLabel(track, task),
      ),
      controlsOf(own),
      el(
        ".row.choices",
        choices(track, task, answer),
        keyed("n", "Skip", () => take(() => queue.skip(track))),
      ),
      task.any_label && labelForm(task, "Or type any name (T)", answer),
      own && el(".row", keyed("r", replayText, replay), el("small.keys", "P plays and pauses.")),
    );
    const opinion = laterCard("The model says", "Loading…", async () => {
      const result = await (untried.pop() ?? fetchResult());
      return result ? results.answer(task, result, own) : empty(NO_ANSWER);
    });
    const notes = async () => {
      const found = await notesOf(track).catch(nullIfMissing);
      return found ? pianoRoll(found.notes, { bars_s: found.downbeats_s, player: own }) : empty(NO_ANSWER);
    };
    return [el(".columns", asking, opinion), task.kinds.includes("midi") && laterCard("Notes", "Loading…", notes)];
  }

  function ending(error) {
    const offer = (text, step) => button(".centre", text, () => take(step));
    if (error instanceof ApiError) return offer("Try again", () => queue.refresh());
    if (!queue.waiting) return empty("Nothing needs a label right now.");
    return [
      empty(`You have skipped all that is left: ${count(queue.waiting, "track")}.`),
      offer("Go through them again", () => queue.revisitSkipped()),
    ];
  }

  function render(error) {
    silence();
    player = null;
    stage.inert = false;
    undo.disabled = !queue.canUndo;
    waiting.textContent = queue.waiting ? `${number(queue.waiting)} waiting` : "";
    fill(stage, queue.current ? question(queue.current) : card(null, ending(error)));
  }

  document.onkeydown = (event) => {
    if (!stage.isConnected || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const name = stage.querySelector("input[name=label]");
    if (event.target === name) return void (key === "escape" && name.blur());
    const pressed = (control) => control.ariaKeyShortcuts === key;
    if (key === "u") return undo.click();
    if (queue.isBusy) return; // An answer is for the track in view, never for one yet to be shown.
    if (key === "p") player?.toggle();
    else if (key === "t" && name) {
      event.preventDefault();
      name.focus();
    } else [...stage.querySelectorAll("button")].find(pressed)?.click();
  };

  take(() => queue.refresh());
  return [el(".row", el(".row.grow.baseline", el("h1", "Review"), waiting), tabs), el(".row", said, undo), stage];
}
