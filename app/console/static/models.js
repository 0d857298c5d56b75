// A task's model: how it does on your labels, co-training, and the versions.

import { api } from "./api.js";
import { action, select, table } from "./controls.js";
import { card, el, fill, link, load, tag } from "./dom.js";
import { fileButton } from "./files.js";
import { gateCell, SCORE_MEANING } from "./gate.js";
import { operatingPoint } from "./operating-point.js";
import { ownWords } from "./own-words.js";
import { runs } from "./runs.js";
import { LIVE_STUDIO, taskNamed, taskTabs } from "./tasks.js";
import { activateButton, exportButton, originOf } from "./version-actions.js";
import { count, facts, moment, number, percent } from "./words.js";

const SCORES = `${SCORE_MEANING} The score in training is on music like that which it learned from. The test is on your own catalogue, against the version that was active then.`;
const STRATEGIES = {
  consensus: "Consensus (recommended)",
  "feature-views": "Feature views (Auguin and Fung)",
  "classifier-views": "Classifier views (Auguin and Fung)",
};

function cells(version, active, onActive) {
  const { pool, labelled, model_labelled } = version.trained_on;
  const own = labelled != null && [`${number(labelled)} labelled`, `${number(model_labelled ?? 0)} model-labelled`];
  const address = `#models/${version.id}`;
  return [
    [
      link(address, version.id),
      " ",
      version.active && tag("active"),
      el("small", facts(originOf(version), moment(version.created_at))),
      version.note && el("small", version.note),
    ],
    [count(pool, "reference track"), own && own.map((text) => el("small", text))],
    percent(version.metrics.out_of_fold?.balanced_accuracy),
    gateCell(version),
    el(
      ".row.end.actions",
      !version.active && [el("a.button", { href: address }, "Compare"), activateButton(version, active, onActive)],
      exportButton(version),
    ),
  ];
}

export function modelsPage(query) {
  const { task, tabs } = taskTabs("models", query.task);
  const [versions, imported] = [el(".stack"), el(".stack")];
  const strategy = select({ label: "Strategy" }, STRATEGIES);
  const underWay = runs(task, refresh);
  const point = task.name === LIVE_STUDIO && operatingPoint();

  function list(text) {
    return load(versions, text, async () => {
      const { items } = await api("admin/models", { query: { task: task.name, limit: 1000 } });
      const active = items.find((version) => version.active);
      return table(["Version", "Learned from", "Score in training", "Test on your tracks", ""], items, (version) =>
        cells(version, active, onActive),
      );
    });
  }

  function refresh() {
    list();
    if (point) point.refresh();
  }

  function onActive(version) {
    fill(imported);
    refresh();
    underWay.refresh(version.activated_at);
  }

  function importVersion(file) {
    load(imported, `Importing ${file.name}…`, async () => {
      const version = await api("admin/models", { files: [file] });
      list();
      return el(
        "p",
        { role: "status" },
        "Imported ",
        link(`#models/${version.id}`, version.id),
        `, for the task “${taskNamed(version.task).title}”.`,
        !version.active && " It is not active yet.",
      );
    });
  }

  const start = async () =>
    underWay.add(await api("admin/cotraining", { json: { task: task.name, strategy: strategy.value } }));
  const about = el(
    "span.soft.grow",
    "Learn from the stored tracks. A new version becomes active only if it beats the present one on tracks that neither learned from.",
  );
  return [
    el(".row", el("h1.grow", "Models"), tabs),
    point && point.node,
    card("Co-training", el(".row", about, strategy, action(".primary", "Start co-training", start)), underWay.node),
    card(
      "Versions",
      list("Loading…"),
      el(".row", el("small.grow", SCORES), fileButton("Import a version", importVersion)),
      imported,
    ),
    point && ownWords(point.refresh),
  ];
}
