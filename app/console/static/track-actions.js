// Editing a track's fields, replacing its file, and deleting it.

import { currentAddress, listAddress } from "./address.js";
import { api } from "./api.js";
import { ask, button, check, field } from "./controls.js";
import { el } from "./dom.js";
import { fileButton } from "./files.js";
import { FIELD_TITLES } from "./messages.js";
import { size, titleOf } from "./words.js";

const COUNTED = { type: "number", min: 1 };
const NUMBERS = { disc_number: COUNTED, track_number: COUNTED, year: COUNTED };

// Only what was changed is sent: a value that came from a tag must not turn into the editor's own.
function edit(track, onSaved) {
  const shown = (name) => String(track[name] ?? "");
  const inputs = Object.entries(FIELD_TITLES).map(([name, title]) =>
    field(title, el("input", { name, value: shown(name), ...NUMBERS[name] })),
  );
  ask({ title: "Edit track", body: el(".fields", inputs), verb: "Save" }, async (values, call) => {
    const changes = [...values]
      .filter(([name, value]) => value !== shown(name))
      .map(([name, value]) => [name, value || null]);
    if (changes.length)
      onSaved(await api(`tracks/${track.id}`, { method: "PATCH", json: Object.fromEntries(changes), ...call }));
  });
}

function replace(track, file, onSaved) {
  const body = el(
    "p",
    `${file.name} (${size(file.size)}) takes the place of the stored file, and is analysed. The track keeps its id, fields and labels.`,
  );
  ask({ title: "Replace the file?", body, verb: "Replace", isUpload: true }, async (_, call) => {
    onSaved(await api(`tracks/${track.id}/file`, { method: "PUT", files: [file], ...call }));
  });
}

function remove(track) {
  const body = [
    el(
      "p",
      `“${titleOf(track)}” goes for good, with its labels and results${track.in_place ? ". Its file stays where it is." : " and its stored file."}`,
    ),
    check("Block it: keep it out of later imports and uploads", { name: "block" }),
  ];
  ask({ title: "Delete this track?", body, verb: "Delete", isRisky: true }, async (values, call) => {
    await api(`tracks/${track.id}`, { method: "DELETE", query: { block: values.has("block") }, ...call });
    if (currentAddress().id === track.id) location.replace(listAddress("catalogue"));
  });
}

// `latest` returns the track, and `onSaved` is given it once it has changed.
export const trackActions = (latest, onSaved) => [
  button("", "Edit", () => edit(latest(), onSaved)),
  fileButton("Replace file", (file) => replace(latest(), file, onSaved)),
  button("", "Delete", () => remove(latest())),
];
