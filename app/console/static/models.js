// Co-training, and the versions that it saves.

import { api, follow, isOpen, TASKS } from "./api.js";
import { learningCurve } from "./charts.js";
import { action, card, el, empty, failure, fill, load, percent, select, table, tag } from "./dom.js";

const STRATEGIES = {
  consensus: "Consensus (recommended)",
  "feature-views": "Feature views (Auguin and Fung)",
  "classifier-views": "Classifier views (Auguin and Fung)",
};

export function modelsPage() {
  const [versions, progress, detail] = [el(".stack"), el(".stack", { role: "status" }), el(".stack")];
  const task = select("Task", TASKS, () => (fill(detail), list("Loading…")));
  const strategy = select("Strategy", STRATEGIES);

  async function watch(job) {
    const [stage, bar, curve] = [el("span.grow"), el("progress"), el(".stack")];
    fill(progress, el(".row", stage, action("", "Cancel", () => api(`jobs/${job.id}/cancel`, { method: "POST" }))), bar, curve);
    const ended = await follow(job, ({ progress: { stage: text, done, total }, result }) => {
      stage.textContent = `${text ?? "queued"}…`;
      if (total) bar.value = done / total;
      fill(curve, learningCurve(result?.curve));
      return progress.isConnected;
    }).catch((error) => void fill(progress, failure(error)));
    if (!ended || isOpen(ended)) return;
    const { outcome, detail: why, curve: points } = ended.result ?? {};
    const headline = { promoted: "The new version is active.", candidate: "Saved as a candidate.", nothing_new: "" }[outcome] ?? "Cancelled.";
    fill(progress, el("p", el("strong", headline), " ", why), learningCurve(points));
    list();
  }

  async function compare(version, active) {
    const job = await follow(await api(`admin/models/${version.id}/preview`, { method: "POST" }), () => detail.isConnected);
    const { items } = await api(`admin/models/${version.id}/preview`);
    const rows = items.map((change) => [
      el("a", { href: `#catalogue/${change.track_id}` }, change.title ?? change.external_id ?? change.track_id),
      tag(change.before ?? "none"),
      tag(change.after ?? "none"),
      percent(change.confidence),
    ]);
    const count = job.result?.changed ?? 0;
    return card(
      `${version.id} against ${active.id}`,
      el("p", version.gate?.reason ?? version.note),
      learningCurve(version.curve),
      count
        ? [el("strong", `Tracks that would change label: ${count.toLocaleString()}`), table(["Track", "Now", "Would be", "Confidence"], rows)]
        : empty("No stored track would change label."),
    );
  }

  function cells(version, active) {
    const { pool, labelled, model_labelled } = version.trained_on;
    const own = version.origin === "cotraining" && `${labelled} labelled, ${model_labelled} model-labelled`;
    const activate = async () => {
      await api(`admin/models/${version.id}/activate`, { method: "POST" });
      fill(detail);
      list();
    };
    const isEarlier = version.created_at < active.created_at && active.origin !== "shipped";
    return [
      [version.id, el("small", `${version.parameters.strategy ?? version.origin} · ${new Date(version.created_at).toLocaleString()}`)],
      [`${pool.toLocaleString()} in the pool`, el("small", own)],
      percent(version.metrics.out_of_fold?.balanced_accuracy),
      version.gate?.tracks ? [percent(version.gate.candidate), el("small", `parent ${percent(version.gate.active)}`)] : "–",
      version.active
        ? tag("active")
        : el(
            ".row",
            el("button", { onclick: () => load(detail, "Scoring the catalogue…", () => compare(version, active)) }, "Compare"),
            action("", isEarlier ? "Roll back" : "Promote", activate),
          ),
    ];
  }

  const list = (text) =>
    load(versions, text, async () => {
      const { items } = await api("admin/models", { query: { task: task.value, limit: 1000 } });
      const active = items.find((version) => version.active);
      return table(["Version", "Trained on", "Cross-validated", "On your labels", ""], items.map((version) => cells(version, active)));
    });

  const start = async () => watch(await api("admin/cotraining", { json: { task: task.value, strategy: strategy.value } }));
  api("jobs", { query: { kind: "cotraining", limit: 1 } }).then(({ items }) => items.filter(isOpen).map(watch), () => {});
  return [
    el(".row", el("h1.grow", "Models"), task),
    card(
      "Co-training",
      el(".row", el("span.soft.grow", "Learn from the stored tracks. A new version goes live only if it beats the active one on your labels."), strategy, action(".primary", "Start co-training", start)),
      progress,
    ),
    card("Versions", list("Loading…"), el("small", "Scores are balanced accuracy.")),
    detail,
  ];
}
