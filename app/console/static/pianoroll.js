// Notes on a grid of time and pitch.

import { el, empty } from "./dom.js";
import { endOf } from "./synth.js";
import { clock, count } from "./words.js";

const INPUT_COLOURS = ["#e08a1e", "#4f86e8", "#c25fc9", "#d9534f", "#2aa7b8", "#8d8a2a"];
const MAX_CANVAS_PX = 8000;
const PX_PER_S = 30;
const AXIS_PX = 28;

export const inputColour = (index) => INPUT_COLOURS[index % INPUT_COLOURS.length];

function draw(canvas, width, x, notes, extras, bars_s) {
  const all = notes.concat(...extras);
  const low = all.reduce((pitch, note) => Math.min(pitch, note.pitch), Infinity) - 2;
  const high = all.reduce((pitch, note) => Math.max(pitch, note.pitch), 0) + 2;
  const key = Math.max(3, Math.min(10, 220 / (high - low)));
  const height = key * (high - low + 1) + 18;
  const y = (pitch) => (high - pitch) * key;
  Object.assign(canvas, { width: 2 * width, height: 2 * height });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(name);
  const rule = (text, textX, textY, ...line) => {
    pen.fillStyle = colour("--rule");
    pen.fillRect(...line);
    pen.fillStyle = colour("--soft");
    pen.fillText(text, textX, textY);
  };
  pen.scale(2, 2);
  for (let pitch = Math.ceil(low / 12) * 12; pitch < high; pitch += 12) {
    rule(`C${pitch / 12 - 1}`, 6, y(pitch) + key, AXIS_PX, y(pitch) + key, width, 1);
  }
  const step_s = Math.ceil(90 / (x(1) - x(0)));
  for (let s = 0; x(s) < width - AXIS_PX; s += step_s) {
    const top = bars_s.length ? height - 16 : 0; // Bar lines take the place of the lines of time.
    rule(clock(s), x(s) + 3, height - 5, x(s), top, 1, height);
  }
  for (const s of bars_s) rule("", 0, 0, x(s), 0, 1, height - 18);
  const span = (note) => Math.max(x(note.offset_s) - x(note.onset_s) - 1, 2);
  for (const [index, input] of extras.entries()) {
    pen.fillStyle = inputColour(index);
    for (const note of input) pen.fillRect(x(note.onset_s), y(note.pitch), span(note), key - 1);
  }
  pen.fillStyle = colour("--green");
  for (const note of notes) {
    pen.globalAlpha = 0.35 + 0.6 * note.confidence;
    pen.fillRect(x(note.onset_s), y(note.pitch), span(note), key - 1);
  }
}

// `extras` has, for each input of a fusion, the notes that the result lacks. `bars_s` are the times of the bar lines.
export function pianoRoll(notes, { extras = [], bars_s = [], player } = {}) {
  if (!notes.length) return empty("No notes were heard.");
  const end_s = endOf(notes);
  const canvas = el("canvas", { role: "img", label: `Piano roll of ${count(notes.length, "note")}` });
  const playhead = el(".playhead", { hidden: true });
  const holder = el(".roll", { tabIndex: 0 }, canvas, playhead);
  let pxPerS = PX_PER_S;
  const x = (s) => AXIS_PX + s * pxPerS;
  const redraw = () => {
    const width = Math.min(Math.max(holder.clientWidth, PX_PER_S * end_s), MAX_CANVAS_PX);
    pxPerS = (width - AXIS_PX - 6) / end_s;
    draw(canvas, width, x, notes, extras, bars_s);
  };
  new ResizeObserver(() => holder.clientWidth && requestAnimationFrame(redraw)).observe(holder);
  canvas.onclick = ({ offsetX }) => player?.play(Math.max((offsetX - AXIS_PX) / pxPerS, 0));
  player?.watch((at_s) => {
    playhead.hidden = !at_s || at_s > end_s;
    playhead.style.left = `${x(at_s)}px`;
    const isInView = x(at_s) >= holder.scrollLeft && x(at_s) < holder.scrollLeft + holder.clientWidth;
    if (player.isPlaying && !isInView) holder.scrollLeft = x(at_s) - AXIS_PX;
  });
  return holder;
}
