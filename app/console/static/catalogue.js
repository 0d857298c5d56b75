// The stored tracks: finding, adding and exporting them.

import { keepQuery } from "./address.js";
import { api } from "./api.js";
import { action, button, select } from "./controls.js";
import { deliveryFields } from "./delivery.js";
import { card, el, empty, fill, planner, save } from "./dom.js";
import { dropZone } from "./files.js";
import { filterGroups } from "./filters.js";
import { labelInput, labelOptions } from "./labels.js";
import { pager } from "./pager.js";
import { session } from "./session.js";
import { trackTable } from "./tracks.js";
import { upload, uploads } from "./uploads.js";

const TYPING_MS = 250;
const NAME_WANTED = "Type a name to see its tracks.";
const CONFIDENCES = { "": "Any confidence", 0.75: "75% or more", 0.9: "90% or more", 0.99: "99% or more" };

function uploader() {
  const options = el("form", { onsubmit: (event) => event.preventDefault() }, deliveryFields());
  const take = (files) => upload(files, Object.fromEntries(new FormData(options)));
  return el(
    ".stack.tight",
    dropZone("Drop tracks or folders to add them, or choose some", "Their fields are read from their tags.", take),
    el("details.plain", el("summary", "Options for these uploads"), options),
  );
}

export function cataloguePage({ q = "", show = "", name = "", confidence = "", supplier = "" }) {
  const groups = filterGroups();
  const filters = Object.assign({ "": {} }, ...Object.values(groups));
  const oninput = () => plan(TYPING_MS, apply);
  const search = el("input.grow", {
    type: "search",
    value: q,
    maxLength: 200,
    label: "Search",
    placeholder: "Search titles, artists, albums and ids",
    oninput,
  });
  const option = ([value, { title }]) => el("option", { value, selected: value === show }, title);
  const filter = el(
    "select",
    { label: "Filter", onchange: apply },
    el("option", { value: "" }, "All tracks"),
    Object.entries(groups).map(([label, group]) =>
      el("optgroup", { attributes: { label } }, Object.entries(group).map(option)),
    ),
  );
  const typed = labelInput("filter", { value: name, label: "Name", placeholder: "Name", oninput });
  const suggestions = el("datalist", { id: "filter" });
  const least = select({ label: "Confidence", onchange: apply }, CONFIDENCES, confidence);
  const anySupplier = button("", `Supplier: ${supplier} ✕`, () => {
    supplier = "";
    apply();
  });
  const plan = planner(search);

  // Null while the filter lacks a name that it needs.
  function query() {
    const { query: fixed, nameIn, unnamed, isVerdict } = filters[filter.value];
    const named = !nameIn ? {} : typed.value.trim() ? { [nameIn]: typed.value.trim() } : unnamed;
    return named && { q: search.value, supplier, min_confidence: isVerdict && least.value, ...fixed, ...named };
  }

  function adapt() {
    const { nameIn, isVerdict, task } = filters[filter.value];
    typed.hidden = !nameIn;
    least.hidden = !isVerdict;
    anySupplier.hidden = !supplier;
    fill(suggestions, nameIn && labelOptions(task));
  }

  function apply() {
    adapt();
    const shown = (control) => !control.hidden && control.value;
    keepQuery({ q: search.value, show: filter.value, name: shown(typed), confidence: shown(least), supplier });
    list.restart();
  }

  function render(tracks) {
    if (tracks.length) return trackTable(tracks);
    if (!query()) return empty(NAME_WANTED);
    return empty(search.value || filter.value || supplier ? "No track matches." : "No tracks yet.");
  }

  const list = pager({
    fetchPage: (paging) => (query() ? api("tracks", { query: { ...query(), ...paging } }) : { items: [] }),
    isChanging: (tracks) => tracks.some((track) => track.status === "pending"),
    render,
  });
  const exporter = (format, text) =>
    action("", text, async () => {
      if (!query()) throw new Error(NAME_WANTED);
      save(await api("export", { query: { ...query(), format }, blob: true }), `tracks.${format}`);
    });
  adapt();
  uploads.onStored = () => list.node.isConnected && list.refresh();
  return [
    el(
      ".row",
      el("h1.grow", "Catalogue"),
      el(".row", exporter("csv", "Export CSV"), exporter("jsonl", "Export JSON Lines")),
    ),
    session.may("write") && uploader(),
    card(null, el(".row", search, filter, typed, suggestions, least, anySupplier), list.node),
  ];
}
