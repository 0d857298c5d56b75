// Why a recording sounds live, and the stretches that were listened to, as bars that play them.

import { button } from "./controls.js";
import { el } from "./dom.js";
import { clock, percent } from "./words.js";

const MAX_GAP_S = 0.5;
const SEEK_SLACK_S = 0.05; // A browser may land just before the time that it was given.
const LEAD_IN_S = 1;
const REASONS = {
  audience: "There is applause or a crowd",
  venue: "It sounds like a hall",
  fade_in: "It fades in on sound that is already going",
  cut_off: "It is cut off before the sound dies away",
  sound: "Its overall sound is like that of live tracks",
};

// Stretches that follow on from each other.
function passages(evidence) {
  const found = [];
  for (const [index, stretch] of evidence.entries()) {
    if (!index || stretch.start_s - evidence[index - 1].end_s > MAX_GAP_S) found.push([]);
    found.at(-1).push(stretch);
  }
  return found;
}

const mostLive = (evidence) => evidence.reduce((best, stretch) => (stretch.live > best.live ? stretch : best));
const mainReason = ({ reasons }) => reasons?.[0];

// Just before the part that speaks most for live. Without evidence, the start.
export function tellingPart_s(answer) {
  if (!answer?.evidence) return 0;
  const reason = mainReason(answer);
  return Math.max((reason && reason.kind !== "sound" ? reason : mostLive(answer.evidence)).start_s - LEAD_IN_S, 0);
}

export function reasonLine(answer, player) {
  const reason = mainReason(answer);
  if (!reason || (answer.sources?.audio ?? answer).label !== "live") return null;
  const at = clock(reason.start_s);
  const place = player ? button(".link", at, () => player.play(reason.start_s)) : at;
  return el("p.reason", REASONS[reason.kind] ?? reason.kind, reason.kind !== "sound" && [", at ", place], ".");
}

// What was not listened to takes no room, so the bars are as wide on a long track as on a short one.
export function evidenceBars(evidence, player) {
  const bars = new Map();
  for (const stretch of evidence) {
    const label = `${clock(stretch.start_s)}, ${percent(stretch.live)} live`;
    const level = el(stretch.live >= 0.5 ? "span.is-live" : "span", { style: { height: `${4 + 96 * stretch.live}%` } });
    const onclick = () => player?.play(stretch.start_s);
    bars.set(stretch, el("button.stretch", { type: "button", label, title: label, disabled: !player, onclick }, level));
  }
  player?.watch((at_s) => {
    const heard = evidence.findLast(({ start_s, end_s }) => start_s <= at_s + SEEK_SLACK_S && at_s < end_s);
    for (const [stretch, bar] of bars) bar.ariaCurrent = String(stretch === heard && at_s > 0);
  });
  const passage = (stretches) =>
    el(
      ".passage",
      { style: { flexGrow: stretches.length } },
      el(
        ".stretches",
        stretches.map((stretch) => bars.get(stretch)),
      ),
      el("small", clock(stretches[0].start_s)),
    );
  return [
    el(".evidence", passages(evidence).map(passage)),
    el("small", "Taller bars sound more live.", player && " Press one to hear it."),
  ];
}
