// Bars of shares, and line charts.

import { el, fill } from "./dom.js";
import { clock, percent } from "./words.js";

export const bar = (share, kind = "") => el(".bar", el(`.${kind}`, { style: { width: `${100 * share}%` } }));

// The likeliest few of `probabilities`, by name.
export function odds(probabilities, most) {
  const ranked = Object.entries(probabilities).sort((a, b) => b[1] - a[1]);
  return el(
    ".odds",
    ranked.slice(0, most).map(([name, share]) => [el("span", name), bar(share), el("span", percent(share))]),
  );
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

// `lines` are { points, colour }, and each axis is { ticks, format }, whose first and last ticks are its ends.
function lineChart(title, lines, across, up) {
  const scale =
    ({ ticks }, from, to) =>
    (value) =>
      from + ((to - from) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const [x, y] = [scale(across, 48, 460), scale(up, 130, 10)];
  const rules = up.ticks.map((value) => [
    svg("line", { x1: 48, x2: 460, y1: y(value), y2: y(value) }),
    svg("text", { x: 42, y: y(value) + 4, "text-anchor": "end" }, up.format(value)),
  ]);
  const ticks = across.ticks.map((value) =>
    svg("text", { x: x(value), y: 146, "text-anchor": "middle" }, across.format(value)),
  );
  const drawn = lines.map(({ points, colour }) => {
    const line = svg("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });
    if (colour) line.style.stroke = colour;
    return line;
  });
  return [
    el("small", title),
    svg("svg", { class: "curve", viewBox: "0 0 480 150", role: "img", "aria-label": title }, rules, ticks, drawn),
  ];
}

// The first of these that a run recorded is drawn.
const MEASURES = [
  {
    field: "balanced_accuracy",
    title: "Score on labels that it did not learn from, by round",
    format: percent,
    most: 1,
  },
  {
    field: "text_auc",
    title: "How often a track titled live sounds more live to it than another track, by round",
    format: percent,
    most: 1,
  },
  { field: "pseudo_labels", title: "Model-labelled tracks, by round", format: (tracks) => String(Math.round(tracks)) },
];

export function learningCurve(curve) {
  if (!(curve?.length > 1)) return null;
  const { field, title, format, most } = MEASURES.find((measure) =>
    curve.every((point) => point[measure.field] != null),
  );
  const values = curve.map((point) => point[field]);
  if (new Set(values).size === 1) return null;
  const [low, high] = most ? [Math.max(Math.min(...values) - 0.05, 0), most] : [0, Math.max(...values, 2)];
  const rounds = { ticks: [0, curve.length - 1], format: String };
  return lineChart(title, [{ points: [...values.entries()] }], rounds, {
    ticks: [low, (low + high) / 2, high],
    format,
  });
}

// `maps` are { passages, colour }: the time map of each input of a fusion.
export function timeMaps(maps) {
  const lines = maps.flatMap(({ passages, colour }) =>
    passages.map(({ input_s, result_s }) => ({ points: result_s.map((s, index) => [s, input_s[index]]), colour })),
  );
  const axis = (side) => {
    const end_s = Math.max(...lines.map(({ points }) => points.at(-1)[side]), 1);
    return { ticks: [0, end_s / 2, end_s], format: clock };
  };
  const title = "Time in each file (up) against time in the result (across). A steeper line is slower playing.";
  return lineChart(title, lines, axis(0), axis(1));
}
