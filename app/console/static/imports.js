// The imports, and what each did with its files.

import { keepQuery, listAddress } from "./address.js";
import { api } from "./api.js";
import { action, button, table } from "./controls.js";
import { card, el, empty, fill, later, link, tag } from "./dom.js";
import { importForm, sourceOf, startImport } from "./import-form.js";
import { isOpen, jobPanel, statusTag } from "./jobs.js";
import { inEditorsWords } from "./messages.js";
import { pager } from "./pager.js";
import { capitalised, count, facts, moment, number } from "./words.js";

// The first that has files is listed when an import ends.
const OUTCOMES = {
  failed: "Files that could not be taken in. They changed nothing.",
  missing: "Tracks whose files are no longer in the folder. They are marked, and not deleted.",
  replaced: "Known tracks with other audio.",
  new: "Files that the catalogue did not have.",
  retagged: "The same audio, with other tags or fields.",
  moved: "The same audio under another name, or in another folder.",
  blocked: "Files that a block keeps out.",
  unchanged: "Files that the catalogue already had.",
};
const STATUSES = ["failed", "blocked"]; // The API lists these by `status`, and the others by `outcome`.
const PASSED_OVER = {
  not_music: "not music",
  system_folder: "in a system folder",
  folder_marker: "empty folder markers",
  link_outside_roots: "links that lead elsewhere",
  repeated_link: "links to files already listed",
};

const filesWith = (result, outcome) =>
  (outcome === "blocked" ? result.skipped_by_reason.blocked : result[outcome]) ?? 0;

function importTag(job) {
  if (job.status !== "succeeded") return statusTag(job);
  const { failed, imported, dry_run } = job.result;
  if (failed) return imported ? tag("some files failed", "mixed") : tag("all files failed", "failed");
  return dry_run ? tag("previewed") : statusTag(job);
}

function summary({ result, progress }) {
  if (!result) return progress.total ? `${number(progress.done)} of ${number(progress.total)}` : "–";
  const found = Object.keys(OUTCOMES).filter((outcome) => filesWith(result, outcome));
  return found.map((outcome) => `${number(filesWith(result, outcome))} ${outcome}`).join(", ") || "–";
}

const about = ({ parameters, created_at }) =>
  facts(parameters.dry_run && "Preview", parameters.supplier, moment(created_at));

export function importsPage() {
  const cells = (job) => [
    [link(`#imports/${job.id}`, sourceOf(job.parameters)), el("small", about(job))],
    summary(job),
    importTag(job),
  ];
  const list = pager({
    fetchPage: (paging) => api("imports", { query: paging }),
    render: (jobs) => (jobs.length ? table(["Source", "Files", "Status"], jobs, cells) : empty("No imports yet.")),
    isChanging: (jobs) => jobs.some(isOpen),
  });
  return [el("h1", "Imports"), card("New import", importForm()), card("Earlier imports", list.node)];
}

function remarks({ result }) {
  if (!result) return null;
  const { imported, failed, dry_run, skipped_by_reason, unknown_columns, notes } = result;
  const passedOver = Object.entries(skipped_by_reason)
    .filter(([reason]) => reason !== "blocked")
    .map(([reason, files]) => `${number(files)} ${PASSED_OVER[reason] ?? reason.replaceAll("_", " ")}`);
  const counts = dry_run
    ? `Nothing was changed. ${count(imported, "file")} would be imported, and ${number(failed)} would fail.`
    : [`${count(imported, "file")} imported, ${number(failed)} failed. `, link("#catalogue", "Open the catalogue")];
  return [
    imported + failed > 0 && el("p", counts),
    passedOver.length > 0 && el("p.soft", `Passed over: ${passedOver.join(", ")}.`),
    unknown_columns.length > 0 &&
      el("p.warning", `The manifest has columns that were ignored: ${unknown_columns.join(", ")}.`),
    notes.map((note) => el("p.warning", inEditorsWords(note))),
  ];
}

// The files with one outcome, and the counts that choose it. While the import runs, the failures so far.
function filesCard(id, asked) {
  const [counts, meaning] = [el(".counts"), el("p.soft")];
  let result = null;
  const firstFound = () => Object.keys(OUTCOMES).find((outcome) => result && filesWith(result, outcome));
  const shown = () => (Object.hasOwn(OUTCOMES, asked) ? asked : (firstFound() ?? "failed"));
  const cells = ({ source, track_id, error }) => [
    track_id ? link(`#catalogue/${track_id}`, source) : source,
    error && inEditorsWords(error.detail),
  ];

  function render(items) {
    if (items.length) return table(["File", items.some((item) => item.error) ? "Why" : ""], items, cells);
    return empty(result && filesWith(result, shown()) ? "The list of files is kept for 7 days." : "None.");
  }

  const list = pager({
    fetchPage: (paging) =>
      api(`imports/${id}/items`, {
        query: { [STATUSES.includes(shown()) ? "status" : "outcome"]: shown(), ...paging },
      }),
    isChanging: () => !result,
    render,
  });

  function choose(outcome) {
    keepQuery({ show: (asked = outcome) });
    drawCounts();
    counts.querySelector("[aria-pressed=true]").focus();
    list.restart();
  }

  function drawCounts() {
    const tile = (outcome) =>
      Object.assign(
        button("", [el("strong", number(filesWith(result, outcome))), " ", capitalised(outcome)], () =>
          choose(outcome),
        ),
        { ariaPressed: String(outcome === shown()), disabled: !filesWith(result, outcome) },
      );
    fill(counts, result && Object.keys(OUTCOMES).map(tile));
    fill(meaning, OUTCOMES[shown()]);
  }

  function show(latest) {
    result = latest;
    drawCounts();
    list.refresh();
  }

  drawCounts();
  return { node: card("Files", counts, meaning, list.node), show };
}

function importView(job, query) {
  const panel = card(null);
  const files = filesCard(job.id, query.show);
  const again = el("details", el("summary", "Change it and start again"), el(".stack", importForm(job.parameters)));

  async function resume() {
    await api(`imports/${job.id}/resume`, { method: "POST" });
    files.show(null);
    watch();
  }

  function onEnd({ status, result, progress }) {
    const foundNothing = status === "failed" && !progress.total;
    const retry =
      status === "succeeded" ? result.failed > 0 && "Try the failed files again" : !foundNothing && "Resume";
    const forReal = status === "succeeded" && result.dry_run;
    files.show(result);
    files.node.hidden = foundNothing;
    Object.assign(again, { hidden: false, open: foundNothing });
    if (forReal)
      panel.append(action(".primary", "Import for real", () => startImport({ ...job.parameters, dry_run: false })));
    else if (retry) panel.append(action("", retry, resume));
  }

  function watch() {
    again.hidden = true;
    const title = job.parameters.dry_run ? "Preview" : "Import";
    fill(panel, jobPanel(job.id, { title, details: remarks, tagOf: importTag, onEnd }));
  }

  watch();
  return [el("", el("h1", sourceOf(job.parameters)), el("p.soft", about(job))), panel, files.node, again];
}

export const importPage = (id, query) => [
  link(listAddress("imports"), "← Imports"),
  later("Loading…", async () => importView(await api(`imports/${id}`), query)),
];
