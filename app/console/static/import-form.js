// Starting an import from a folder, a bucket or a manifest.

import { api } from "./api.js";
import { check, field, form } from "./controls.js";
import { deliveryFields } from "./delivery.js";
import { el } from "./dom.js";
import { session } from "./session.js";

const MANIFEST = /\.(csv|tsv|jsonl|ndjson)$/i;

export const sourceOf = (parameters) => parameters.manifest ?? parameters.prefix;

export async function startImport(json) {
  location.hash = `imports/${(await api("imports", { json })).id}`;
}

// `earlier` are the parameters of an import to start from.
export function importForm(earlier = {}) {
  const roots = session.identity.import_roots;
  if (!roots.length)
    return el(
      "p.soft",
      "The server may not read from any folder or bucket. Its operator can allow some in GREENROOM_IMPORT_ROOTS.",
    );
  const analyses = [...session.tasks, { name: "transcription", title: "Notes, tempo and key" }];
  const chosen = earlier.analyses ?? [analyses[0].name];
  const build = (submit) => [
    field(
      "A folder, a bucket's prefix, or a manifest (.csv or .jsonl)",
      el("input", { name: "source", required: true, value: sourceOf(earlier) ?? roots[0], spellcheck: false }),
    ),
    el("small", `The server may read from: ${roots.join(", ")}`),
    deliveryFields(earlier),
    el(
      ".row.wide",
      el("span.soft", "Analyse"),
      analyses.map(({ name, title }) =>
        check(title, { name: "analyses", value: name, checked: chosen.includes(name) }),
      ),
    ),
    check("Replace the audio of tracks whose files have changed", {
      name: "replace",
      checked: earlier.on_conflict === "replace",
    }),
    check("Keep no copy: read the audio from where it is", { name: "in_place", checked: earlier.in_place }),
    el(".row", submit, el("button", { name: "dry_run" }, "Preview"), el("small", "A preview changes nothing.")),
  ];
  return form(".stack", el("button.primary", "Start import"), build, async (values) => {
    const source = values.get("source").trim();
    if (!values.has("analyses")) throw new Error("Choose at least one analysis.");
    await startImport({
      [MANIFEST.test(source) ? "manifest" : "prefix"]: source,
      external_id_tag: earlier.external_id_tag,
      analyses: values.getAll("analyses"),
      supplier: values.get("supplier"),
      tag_encoding: values.get("tag_encoding"),
      on_conflict: values.has("replace") ? "replace" : undefined,
      in_place: values.has("in_place"),
      dry_run: values.has("dry_run"),
    });
  });
}
