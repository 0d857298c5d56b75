// Where a recording has music, applause, speech and silence, drawn under its player's slider.

import { button } from "./controls.js";
import { el, failure, fill } from "./dom.js";
import { clock } from "./words.js";

function draw(player, { segments, duration_s, music_start_s, music_end_s }) {
  const block = ({ kind, start_s, end_s }) =>
    el(`span.is-${kind}`, {
      title: `${kind}, ${clock(start_s)} to ${clock(end_s)}`,
      style: { width: `${(100 * (end_s - start_s)) / duration_s}%` },
      onclick: () => player.play(start_s),
    });
  const cue = (s) => button(".link", clock(s), () => player.play(s));
  const kinds = [...new Set(segments.map(({ kind }) => kind))];
  player.length_s = duration_s;
  fill(player.strip, segments.map(block));
  fill(
    player.caption,
    kinds.map((kind) => el("small", el(`span.swatch.is-${kind}`), kind)),
    music_start_s != null && el("small.cues", "Music from ", cue(music_start_s), " to ", cue(music_end_s)),
  );
}

// `answer` resolves to the segments, or to null if there are none.
export function showSegments(player, answer) {
  answer.then(
    (segmentation) => segmentation && draw(player, segmentation),
    (error) => fill(player.caption, failure(error.message)),
  );
}
