// One model version: how it compares with the one that is active now, and how it was made.

import { api } from "./api.js";
import { learningCurve } from "./charts.js";
import { table } from "./controls.js";
import { card, el, later, laterCard, link, tag } from "./dom.js";
import { gateReport, SCORE_MEANING } from "./gate.js";
import { jobPanel } from "./jobs.js";
import { pager } from "./pager.js";
import { taskNamed } from "./tasks.js";
import { trackCell } from "./tracks.js";
import { activateButton, deleteButton, exportButton, originOf } from "./version-actions.js";
import { count, facts, moment, number, percent } from "./words.js";

const FEWEST_LABELS = 20; // As many as the gate asks for.

function changes(version) {
  const named = (label) => (label ? tag(label) : el("span.soft", "none"));
  const cells = ({ before, after, confidence, label, ...track }) => [
    trackCell(track),
    named(before),
    [named(after), " ", el("span.soft", percent(confidence))],
    named(label),
  ];
  return pager({
    fetchPage: (query) => api(`admin/models/${version.id}/preview`, { query }),
    render: (items) => table(["Track", "Now", "Would be", "Your label"], items, cells),
  }).node;
}

function comparison(version, { status, result }) {
  if (status !== "succeeded") return null;
  const { changed, skipped, on_labels } = result;
  const scores =
    on_labels?.candidate == null || on_labels.tracks < FEWEST_LABELS
      ? "There are too few labels that neither version trained on to score them."
      : `On your ${count(on_labels.tracks, "labelled track")} that neither learned from, it scores ${percent(on_labels.candidate)} today, against ${percent(on_labels.active)} for the active version. ${SCORE_MEANING}`;
  return [
    el("p", scores),
    el("p", el("strong", changed ? count(changed, "track") : "No stored track"), " would change label."),
    skipped > 0 && el("p.soft", `${count(skipped, "track")} could not be compared, as the audio is gone.`),
    changed > 0 && changes(version),
  ];
}

async function compare(version) {
  const job = await api(`admin/models/${version.id}/preview`, { method: "POST" });
  return jobPanel(job.id, { title: "Scoring the catalogue", details: (now) => comparison(version, now) });
}

function test(version) {
  const today = "The comparison above is made now, with today's labels and active version, so its scores can differ.";
  return [gateReport(version), version.gate.tracks > 0 && !version.active && el("small", today)];
}

function making(version) {
  const words = Object.keys(version.words).map((word) => [tag(word, ""), " "]);
  const scores = Object.entries(version.metrics.held_out?.labels ?? {});
  const cells = ([label, { precision, recall, files }]) => [label, percent(precision), percent(recall), number(files)];
  return [
    version.note && el("p", version.note),
    el(
      "p.soft",
      facts(version.parent_id && `Started from ${version.parent_id}`, `Labels: ${version.classes.join(", ")}`),
    ),
    learningCurve(version.curve),
    words.length > 0 && el("p", "Words that mark live tracks in your catalogue: ", words),
    scores.length > 0 && table(["Label", "Right when given", "Found", "Tracks tested"], scores, cells),
  ];
}

async function versionView(id) {
  const version = await api(`admin/models/${id}`);
  const { items } = await api("admin/models", { query: { task: version.task, limit: 1000 } });
  const active = items.find((each) => each.active);
  const models = `#models?task=${version.task}`;
  const leave = () => location.replace(models);
  const about = facts(taskNamed(version.task).title, originOf(version), moment(version.created_at));
  const actions = version.active ? [] : [activateButton(version, active, leave), deleteButton(version, leave)];
  return [
    link(models, "← Models"),
    el(
      ".row",
      el(".grow", el(".row", el("h1", version.id), version.active && tag("active")), el("p.soft", about)),
      el(".row", actions, exportButton(version)),
    ),
    !version.active &&
      laterCard(["Against the active version, ", el("span.id", active.id)], "Starting…", () => compare(version)),
    version.gate && card("Its test when it was trained", test(version)),
    card("How it was made", making(version)),
  ];
}

export const versionPage = (id) => later("Loading…", () => versionView(id));
