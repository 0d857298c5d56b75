// The timeline, the piano roll, the odds and the learning curve.

import { clock, el, empty, failure, fill, percent } from "./dom.js";

export const INPUT_COLOURS = ["#e08a1e", "#4f86e8", "#c25fc9", "#d9534f", "#2aa7b8", "#8d8a2a"];
const MAX_CANVAS_PX = 8000;

// One element plays everything, so that leaving a page or starting another track stops the sound.
const audio = new Audio();

export function silence() {
  audio.pause();
  URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  audio.ontimeupdate = audio.onplay = audio.onpause = null;
}

// `source` resolves to the audio, and is only called on the first play.
export function timeline(evidence, source, start_s = 0) {
  const length_s = evidence.at(-1).end_s;
  const at = (s) => `${(100 * s) / length_s}%`;
  const bars = evidence.map(({ start_s, end_s, live }) =>
    el(live >= 0.5 ? ".live" : "", { style: { left: at(start_s), width: at(end_s - start_s), height: `${4 + 96 * live}%` } }),
  );
  const [playhead, time] = [el(".playhead"), el("span.soft")];
  const position = el("input", { type: "range", max: length_s, step: "any", label: "Position" });
  const button = el("button.play", { type: "button" }, "Play");
  let url;
  const show = (s) => {
    position.value = s;
    playhead.style.left = at(s);
    time.textContent = `${clock(s)} / ${clock(length_s)}`;
  };
  const play = async () => {
    if (audio.src !== url) {
      const blob = await source();
      if (!button.isConnected) return;
      silence();
      audio.src = url = URL.createObjectURL(blob);
      audio.ontimeupdate = () => show(audio.currentTime);
      audio.onplay = audio.onpause = () => (button.textContent = audio.paused ? "Play" : "Pause");
    }
    audio.currentTime = position.value;
    await audio.play();
  };
  const tryToPlay = () => play().catch((error) => error.name === "AbortError" || fill(time, failure(error)));
  button.onclick = () => (audio.src === url && !audio.paused ? audio.pause() : tryToPlay());
  position.oninput = () => {
    show(position.value);
    if (audio.src === url) audio.currentTime = position.value;
  };
  show(start_s);
  return [
    el(".timeline", bars, playhead, position),
    el(".row", button, time),
    el("small", "Taller bars sound more live. Only the opening, middle and ending are listened to."),
  ];
}

export function odds(probabilities, count = 5) {
  const ranked = Object.entries(probabilities).sort((a, b) => b[1] - a[1]);
  const bar = (share) => el(".bar", el("", { style: { width: `${100 * share}%` } }));
  return el(".odds", ranked.slice(0, count).map(([name, share]) => [el("span", name), bar(share), el("span", percent(share))]));
}

// `inputs` are lists of notes, drawn as thin lines that reach out from under the result.
export function pianoRoll(notes, inputs = []) {
  if (!notes.length) return empty("No notes were heard.");
  const extreme = (pick, field) => notes.reduce((best, note) => pick(best, note[field]), notes[0][field]);
  const [low, high, end_s] = [extreme(Math.min, "pitch") - 2, extreme(Math.max, "pitch") + 2, extreme(Math.max, "offset_s")];
  const canvas = el("canvas", { role: "img", label: `Piano roll of ${notes.length} notes` });
  const holder = el(".scroll", { tabIndex: 0 }, canvas);
  const draw = () => {
    const width = Math.min(Math.max(holder.clientWidth, 30 * end_s), MAX_CANVAS_PX);
    const key = Math.max(4, Math.min(12, 260 / (high - low)));
    const height = key * (high - low + 1) + 18;
    Object.assign(canvas, { width: 2 * width, height: 2 * height });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = canvas.getContext("2d");
    const colour = (name) => getComputedStyle(canvas).getPropertyValue(name);
    const [x, y] = [(s) => 28 + (s * (width - 34)) / end_s, (pitch) => (high - pitch) * key];
    const rule = (text, textX, textY, ...line) => {
      pen.fillStyle = colour("--rule");
      pen.fillRect(...line);
      pen.fillStyle = colour("--soft");
      pen.fillText(text, textX, textY);
    };
    pen.scale(2, 2);
    for (let pitch = Math.ceil(low / 12) * 12; pitch < high; pitch += 12) {
      rule(`C${pitch / 12 - 1}`, 6, y(pitch) + key, 28, y(pitch) + key, width, 1);
    }
    const step_s = Math.ceil((90 * end_s) / width);
    for (let s = 0; s < end_s; s += step_s) rule(clock(s), x(s) + 3, height - 5, x(s), 0, 1, height);
    const span = (note) => Math.max(x(note.offset_s) - x(note.onset_s) - 1, 2);
    inputs.forEach((input, index) => {
      pen.fillStyle = INPUT_COLOURS[index % INPUT_COLOURS.length];
      const lane = key / inputs.length;
      for (const note of input) pen.fillRect(x(note.onset_s), y(note.pitch) + index * lane, span(note), Math.min(lane, 2));
    });
    pen.fillStyle = colour("--green");
    for (const note of notes) {
      pen.globalAlpha = (inputs.length ? 0.2 : 0.35) + 0.6 * note.confidence;
      pen.fillRect(x(note.onset_s), y(note.pitch), span(note), key - 1);
    }
  };
  new ResizeObserver(() => holder.clientWidth && requestAnimationFrame(draw)).observe(holder);
  return holder;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

export function learningCurve(curve) {
  if (!(curve?.length > 1)) return null;
  const scored = curve[0].balanced_accuracy != null;
  const title = scored ? "Balanced accuracy on held-out labels, by round" : "Model-labelled tracks, by round";
  const values = curve.map((point) => (scored ? point.balanced_accuracy : point.pseudo_labels));
  const [low, high] = scored ? [Math.max(Math.min(...values) - 0.05, 0), 1] : [0, Math.max(...values, 2)];
  const [x, y] = [(round) => 48 + (420 * round) / (curve.length - 1), (value) => 130 - (120 * (value - low)) / (high - low)];
  const rules = [low, (low + high) / 2, high].map((value) => [
    svg("line", { x1: 48, x2: 468, y1: y(value), y2: y(value) }),
    svg("text", { x: 42, y: y(value) + 4, "text-anchor": "end" }, scored ? percent(value) : String(Math.round(value))),
  ]);
  const ticks = [0, curve.length - 1].map((round) => svg("text", { x: x(round), y: 146, "text-anchor": "middle" }, String(round)));
  const line = svg("polyline", { points: values.map((value, round) => `${x(round)},${y(value)}`).join(" ") });
  return [el("small", title), svg("svg", { class: "curve", viewBox: "0 0 480 150", role: "img", "aria-label": title }, rules, ticks, line)];
}
