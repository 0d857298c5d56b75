// An analysis's answer as a person reads it.

import { bar, odds } from "./charts.js";
import { action } from "./controls.js";
import { el, save, tag } from "./dom.js";
import { evidenceBars, reasonLine } from "./evidence.js";
import { pianoRoll } from "./pianoroll.js";
import { LIVE_STUDIO } from "./tasks.js";
import { count, facts, percent, stem } from "./words.js";

const DECLINED = {
  other_music: "The notes are not like classical music.",
  other_sound: "It does not sound like classical music.",
  other_composer: "It is probably by a composer whom the model does not know.",
  no_clear_composer: "None of the composers that the model knows stands out.",
  no_candidate_fits: "None of the candidates fits.",
};
const LABELS_SHOWN = 4;
const COMPARISONS_SHOWN = 3;

const warnings = (answer) => answer.warnings.map((text) => el("p.soft", text));

export const sureness = (opinion) => Math.max(opinion.live, 1 - opinion.live);

function headline(text, confidence, isUncertain, kind = "") {
  const sure = confidence != null && el("span.soft", `${percent(confidence)} confident`);
  return el(".row.baseline", el(`span.verdict.${kind}`, text), sure, isUncertain && tag("unsure", "uncertain"));
}

function liveSources({ audio, album, text }) {
  const row = (title, opinion, basis) => {
    if (!opinion) return [el("span", title), el("span.soft", "says nothing"), el("span")];
    const share = sureness(opinion);
    return [
      el("span", title, " ", el("small", basis)),
      bar(share, `is-${opinion.label}`),
      el("span", `${opinion.label} ${percent(share)}`),
    ];
  };
  return el(
    ".odds.sources",
    row("Sound", audio),
    row("Album", album, album && count(album.tracks, "other track")),
    row("Text", text, text && `“${text.words}” in the ${text.found_in.replace("_", " ")}`),
  );
}

const liveStudio = (answer, player) => [
  headline(answer.label, answer.confidence, answer.uncertain, `is-${answer.label}`),
  reasonLine(answer, player),
  answer.sources && liveSources(answer.sources),
  evidenceBars(answer.evidence, player),
];

function composerSources({ notes, credit, title, album }) {
  const named = (name) => (name === "unknown" ? "someone the model does not know" : name);
  const said = (source) =>
    source && [
      source.composers.map(named).join(" or "),
      " ",
      el("small", facts(source.words && `“${source.words}”`, source.tracks && count(source.tracks, "other track"))),
    ];
  const rows = {
    Notes: [notes.composer ?? "no name", " ", el("small", percent(notes.probability))],
    Credit: said(credit),
    Title: said(title),
    Album: said(album),
  };
  const row = ([name, says]) => [el("dt", name), el("dd", says ?? el("span.soft", "says nothing"))];
  return el("dl.sources", Object.entries(rows).map(row));
}

function composer(answer) {
  const sources = answer.sources && composerSources(answer.sources);
  const likeliest = [el("small", "If it is by one that the model knows:"), odds(answer.probabilities, LABELS_SHOWN)];
  if (!answer.composer) {
    const heading =
      answer.declined === "no_clear_composer"
        ? headline("No clear composer", null, answer.uncertain)
        : headline("No known composer", answer.none_probability, answer.uncertain);
    const why = el("p.soft", DECLINED[answer.declined]);
    return [heading, why, sources, likeliest];
  }
  // The comparisons explain the name that the notes give, which a credit may have overruled.
  const isByNotes = !answer.sources || answer.sources.notes.composer === answer.composer;
  const comparisons = answer.features.slice(0, COMPARISONS_SHOWN).map(({ summary }) => el("li", summary));
  return [
    headline(answer.composer, answer.confidence * (1 - answer.none_probability), answer.uncertain),
    sources,
    likeliest,
    isByNotes && el("ul.soft", comparisons),
  ];
}

// For a task that has no view of its own: what the answers of all tasks have.
function anyTask({ probabilities, confidence, uncertain }) {
  const label = Object.keys(probabilities).reduce((best, name) =>
    probabilities[name] > probabilities[best] ? name : best,
  );
  return [headline(label, confidence, uncertain), odds(probabilities, LABELS_SHOWN)];
}

const VIEWS = { [LIVE_STUDIO]: liveStudio, composer };

export const answer = (task, full, player) => [(VIEWS[task.name] ?? anyTask)(full, player), warnings(full)];

// Of a transcription, or of a track that has one.
export const musicalFacts = ({ tempo_bpm, metre, key }) =>
  facts(tempo_bpm && `${Math.round(tempo_bpm)} bpm`, metre, key);

// `midi` resolves to the notes as a MIDI file, which is saved under `name`.
export function notes(full, { midi, name, extras, player }) {
  const download = action("", "Download MIDI", async () => save(await midi(), `${stem(name)}.mid`));
  const about = facts(count(full.notes.length, "note"), musicalFacts(full));
  return [
    pianoRoll(full.notes, { extras, bars_s: full.downbeats_s, player }),
    full.notes.length > 0 && el(".row", el("span.soft.grow", about), download),
    warnings(full),
  ];
}

// A prediction in a table's cell.
export function brief(prediction) {
  if (!prediction?.label) return el("span.soft", prediction ? "none known" : "–");
  return [
    tag(prediction.label),
    " ",
    el("span.soft", percent(prediction.confidence), prediction.uncertain && ", unsure"),
  ];
}
