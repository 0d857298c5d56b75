// The test that a trained version takes before it may become active by itself.

import { table } from "./controls.js";
import { el, tag } from "./dom.js";
import { LIVE_STUDIO } from "./tasks.js";
import { count, number, percent } from "./words.js";

export const SCORE_MEANING =
  "A score is the share of tracks that get the right label, with rare labels counting as much as common ones.";

const MADE_ONCE =
  "This test was made once, on tracks set aside from the training. “The active version” is the one that was active then.";

// Release 0.2 tested against titles with a measure of another kind, which is not shown.
const hasScores = (gate) => Boolean(gate.decisions) || gate.judged_by === "labels";

export function gateCell({ gate }) {
  if (!gate?.tracks) return el("span.soft", gate ? "could not be tested" : "–");
  return [
    gate.passed ? tag("passed") : tag("not passed", "failed"),
    hasScores(gate) && el("small", `scored ${percent(gate.candidate)}, against ${percent(gate.active)}`),
  ];
}

function gateTable({ decisions, active, candidate }, task) {
  const [found, wrong] =
    task === LIVE_STUDIO ? ["Live tracks found", "Others called live"] : ["Right names given", "Wrong names given"];
  const rows = [
    ["The new version", decisions.candidate, candidate],
    ["The version active then", decisions.active, active],
  ];
  return table(["Version", found, wrong, "Score"], rows, ([name, tally, score]) => [
    name,
    `${number(tally.found)} of ${number(decisions.targets)}`,
    number(tally.false_alarms),
    percent(score),
  ]);
}

export function gateReport({ gate, task }) {
  if (!gate.tracks) return el("p", gate.reason);
  if (gate.decisions) return [el("p", gate.reason), gateTable(gate, task), el("small", MADE_ONCE)];
  const outcome = `It ${gate.passed ? "passed" : "did not pass"} the test, on ${count(gate.tracks, "track")}.`;
  const scores = ` It scored ${percent(gate.candidate)}, and the version active then ${percent(gate.active)}.`;
  return el("p", outcome, hasScores(gate) && scores);
}
