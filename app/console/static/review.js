// The review queue: listen to the telling part, and label with one key.

import { api, TASKS } from "./api.js";
import { fileOf, titleOf } from "./catalogue.js";
import { silence } from "./charts.js";
import { action, card, el, empty, load, select, tag } from "./dom.js";
import * as results from "./results.js";

const REASONS = {
  uncertain: "the model is unsure",
  views_disagree: "the views disagree",
  title_contradicts_audio: "the title contradicts the audio",
  label_contradicts_audio: "the label contradicts the audio",
};

export function reviewPage() {
  const [stage, skipped] = [el(".stack"), new Set()];
  const task = select("Task", TASKS, () => next());
  let [keys, listening, last] = [{}, false, null];
  const put = (track, name, label) => api(`tracks/${track.id}/labels/${name}`, { method: "PUT", json: { label } });

  function choice(key, text, work) {
    const control = action("", [text, el("kbd", key.toUpperCase())], async () => (await work(), next()));
    keys[key] = control.firstChild;
    return control;
  }

  function next() {
    silence();
    keys = {};
    return load(stage, "Loading…", async () => {
      const name = task.value;
      const { items } = await api("review", { query: { task: name, limit: Math.min(skipped.size + 1, 1000) } });
      const track = items.find((item) => !skipped.has(item.id));
      const undo = () => last && choice("u", "Undo", async () => (await put(...last), (last = null)));
      if (!track) return card(null, empty("Nothing needs a label right now."), undo());
      const answer = await api(`tracks/${track.id}/results/${name}`);
      const label = (value) => async () => {
        await put(track, name, value);
        last = [track, name, track.labels[name] ?? null];
      };
      const telling = answer.evidence?.reduce((best, part) => (part.live > best.live ? part : best));
      const choices = telling
        ? [choice("l", "Live", label("live")), choice("s", "Studio", label("studio"))]
        : [
            Object.keys(answer.probabilities).slice(0, 4).map((composer, index) => choice(String(index + 1), composer, label(composer))),
            choice("0", "Someone else", label("unknown")),
          ];
      const reasons = track.predictions[name].review_reasons.map((reason) => tag(REASONS[reason] ?? reason));
      if (listening) setTimeout(() => stage.querySelector(".play")?.click());
      return card(
        null,
        el("", el("h3", titleOf(track)), el("p.soft", track.artist)),
        el(".row", reasons, track.labels[name] && tag(`labelled ${track.labels[name]}`)),
        telling ? results.liveStudio(answer, fileOf(track), Math.max(telling.start_s - 1, 0)) : results.composer(answer),
        el(".row", choices, choice("n", "Skip", async () => skipped.add(track.id)), undo(), telling && el("small", "P plays and pauses.")),
      );
    });
  }

  document.onkeydown = (event) => {
    if (!stage.isConnected || event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target === task) return;
    const [key, play] = [event.key.toLowerCase(), stage.querySelector(".play")];
    if (key === "p" && play) listening = play.textContent === "Play";
    (key === "p" ? play : keys[key])?.click();
  };
  return [el(".row", el("h1.grow", "Review"), task), el("p.soft", "These tracks would teach the model most. Your labels feed the next co-training."), next()];
}
