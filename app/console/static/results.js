// An analysis's answer as a person reads it.

import { odds, pianoRoll, timeline } from "./charts.js";
import { action, el, percent, save, tag } from "./dom.js";

const MEMBERS = { svm: "SVM", xgboost: "XGBoost", mlp: "Perceptron", ridge: "Ridge" };
export const warnings = (answer) => answer.warnings.map((text) => el("p.soft", text));

function verdict(text, answer, kind = "") {
  return el(".row", el(`span.verdict.${kind}`, text), el("span.soft", `${percent(answer.confidence)} confident`), answer.uncertain && tag("uncertain"));
}

export function liveStudio(answer, source, start_s) {
  return [verdict(answer.label, answer, answer.label), timeline(answer.evidence, source, start_s), warnings(answer)];
}

export function composer(answer) {
  const votes = Object.entries(answer.votes).map(([member, vote]) => `${MEMBERS[member] ?? member}: ${vote.composer}`);
  const reasons = answer.features.slice(0, 3).map(({ level, name }) => el("li", `${level} ${name}`));
  return [
    answer.composer ? verdict(answer.composer, answer) : el(".row", el("span.verdict", "None of them"), el("span.soft", "The nearest are:")),
    odds(answer.probabilities, 4),
    answer.composer && el("ul.soft", reasons),
    el("small", votes.join(" · ")),
    warnings(answer),
  ];
}

export function notes(answer, midi, name, inputs) {
  const download = action("", "Download MIDI", async () => save(await midi(), `${name.replace(/\.\w{2,4}$/, "")}.mid`));
  return [
    pianoRoll(answer.notes, inputs),
    el(".row", el("span.soft.grow", `${answer.notes.length.toLocaleString()} notes`), answer.notes.length > 0 && download),
    warnings(answer),
  ];
}
