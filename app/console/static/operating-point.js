// How readily tracks are called live, and how that does on your labels.

import { api } from "./api.js";
import { field, form, select } from "./controls.js";
import { card, el, fill, load, planner } from "./dom.js";
import { count, percent } from "./words.js";

const REFRESH_MS = 1500;
// Each but the first is a field of the call, given here in per cent.
const MODES = {
  "": { title: "Follow the catalogue's own share" },
  live_share: { title: "Assume a share of live tracks", min: 0.1, usual: 0.05 },
  precision: { title: "Keep this share of “live” answers right", min: 50, usual: 0.9 },
};

const figure = (title, share, ...notes) =>
  el(
    "",
    { role: "group", label: title },
    el("span.soft", title),
    el("span.verdict", percent(share)),
    notes.map((note) => el("small", note)),
  );

function rate(title, measured, among) {
  if (!measured) return figure(title, null, "no labels to measure it on");
  const { value, low, high, tracks } = measured;
  return figure(
    title,
    value,
    `likely ${percent(low)} to ${percent(high)}`,
    `of ${count(tracks, "labelled track")} ${among}`,
  );
}

function standing({ on_labels, share_in_use, estimated_share, settled }) {
  const estimate = estimated_share == null ? "too few tracks to estimate it" : `estimated: ${percent(estimated_share)}`;
  return [
    el(
      ".figures",
      rate("Right when it says live", on_labels.precision, "called live"),
      rate("Live tracks found", on_labels.recall, "truly live"),
      figure("Assumed share of live tracks", share_in_use, estimate),
    ),
    !settled && el("p.loading", "The stored tracks are being judged again…"),
  ];
}

function setter(point, onSet) {
  const titles = Object.fromEntries(Object.entries(MODES).map(([mode, { title }]) => [mode, title]));
  const mode = select(
    { onchange: adapt },
    titles,
    Object.keys(MODES).find((name) => point[name]),
  );
  const amount = el("input.share", { type: "number", max: 99.9, step: "any", required: true });
  const amountField = field("Per cent", amount);

  function adapt() {
    const { min, usual } = MODES[mode.value];
    amountField.hidden = amount.disabled = !mode.value;
    if (mode.value) Object.assign(amount, { min, value: Number((100 * (point[mode.value] ?? usual)).toFixed(1)) });
  }

  adapt();
  const build = (submit) => [field("How readily to say live", mode), amountField, submit];
  return form(".row.bottom", el("button", "Apply"), build, async () => {
    const json = mode.value ? { [mode.value]: Number((amount.valueAsNumber / 100).toFixed(5)) } : {};
    point = await api("admin/operating-point", { method: "PUT", json });
    onSet();
  });
}

export function operatingPoint() {
  const [figures, setting] = [el(".stack"), el(".stack.footer")];
  const plan = planner(figures);
  const saved = el(
    "small",
    { role: "status" },
    "Assuming fewer live tracks, or asking for more right answers, calls fewer tracks live.",
  );

  function onSet() {
    fill(saved, "Applied to the stored tracks.");
    refresh();
  }

  function refresh(text) {
    return load(figures, text, async () => {
      const point = await api("admin/operating-point");
      if (!setting.hasChildNodes()) fill(setting, setter(point, onSet), saved);
      if (!point.settled) plan(REFRESH_MS, refresh);
      return standing(point);
    });
  }

  return { node: card("Live, on your labels", refresh("Loading…"), setting), refresh };
}
