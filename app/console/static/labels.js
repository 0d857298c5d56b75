// Giving a track its true label.

import { api } from "./api.js";
import { action, form } from "./controls.js";
import { el } from "./dom.js";
import { capitalised } from "./words.js";

export const UNKNOWN = "unknown"; // For a task that takes any label: none of those that the model knows.

// A track's label, in the form in which it is set and expected.
export const labelOf = (track, task) => ({
  label: track.labels[task.name] ?? null,
  reviewed: track.labels_reviewed[task.name] ?? false,
});

// `json` is { label, reviewed }, and may have the `expected` label, without which the call fails with 409.
export const putLabel = (trackId, task, json) => api(`tracks/${trackId}/labels/${task.name}`, { method: "PUT", json });

// Takes back a person's `label`, unless someone has changed it since.
export const undoLabel = (trackId, task, label, previous) =>
  putLabel(trackId, task, { ...previous, expected: { label, reviewed: true } });

export const labelOptions = (task) => [...task.labels, UNKNOWN].map((value) => el("option", { value }));

// `list` is the id of a datalist.
export const labelInput = (list, properties) =>
  el("input", { name: "label", autocomplete: "off", maxLength: 500, attributes: { list }, ...properties });

// `save` is given the typed label.
export function labelForm(task, placeholder, save) {
  const id = `labels-${task.name}`;
  const input = labelInput(id, { label: `${task.title}'s name`, placeholder, required: true, className: "grow" });
  const build = (submit) => [input, el("datalist", { id }, labelOptions(task)), submit];
  return form(".row.name", el("button", "Save"), build, (values) => save(values.get("label")));
}

// `onSaved` is given the track as it then is.
export function labelEditor(track, task, onSaved) {
  const now = labelOf(track, task);
  const save = async (label) => onSaved(await putLabel(track.id, task, { label }));
  const choice = (label) => {
    const control = action("", capitalised(label), () => save(label));
    control.firstChild.ariaPressed = String(now.reviewed && now.label === label);
    return control;
  };
  const confirm = now.label && !now.reviewed && action("", "Confirm", () => save(now.label));
  return [
    task.any_label ? [labelForm(task, `A name, or ${UNKNOWN}`, save), confirm] : task.labels.map(choice),
    now.label && action("", "Remove label", () => save(null)),
  ];
}
