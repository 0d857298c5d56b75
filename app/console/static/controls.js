// Buttons, fields, tables and dialogs.

import { el, failure, fill } from "./dom.js";

export const button = (spec, text, onclick) => el(`button${spec}`, { type: "button", onclick }, text);

// Runs `work` with `control` disabled, and shows its error in `problem`.
async function attempt(control, problem, work) {
  control.disabled = true;
  fill(problem);
  try {
    await work();
  } catch (error) {
    fill(problem, failure(error.message));
  }
  control.disabled = false;
}

// A button for work that takes time and may fail.
export function action(spec, text, work) {
  const problem = el("span");
  const control = button(spec, text, () => attempt(control, problem, work));
  return el("span.row", control, problem);
}

// `build` is given the submit button to place. `work` is given the form's FormData, with the name of the
// button that was pressed.
export function form(spec, submit, build, work) {
  const problem = el(".stack.problem");
  const node = el(`form${spec}`, build(submit), problem);
  node.onsubmit = (event) => {
    event.preventDefault();
    if (!submit.disabled) attempt(submit, problem, () => work(new FormData(node, event.submitter)));
  };
  return node;
}

// Asks before `work`, and stays open if it fails. `work` is given the form's values, and options for its API call:
// with those, Cancel stops a request for as long as that is possible, and is disabled once the server has it.
export function ask({ title, body, verb, isRisky = false, isUpload = false }, work) {
  const stopper = new AbortController();
  const cancel = button("", "Cancel", () => dialog.close());
  const [progress, status] = [el("progress", { hidden: true }), el("small.grow", { role: "status" })];

  function onProgress(share) {
    cancel.disabled = share === 1;
    Object.assign(progress, { hidden: !isUpload, value: share });
    fill(status, share === 1 ? "Sent. Waiting for the server…" : isUpload && `Uploading: ${Math.floor(100 * share)}%`);
  }

  async function submit(values) {
    try {
      await work(values, { signal: stopper.signal, onProgress });
      dialog.close();
    } finally {
      onProgress(0);
      progress.hidden = true;
      fill(status);
    }
  }

  function onclose() {
    if (!cancel.disabled) stopper.abort();
    dialog.remove();
  }

  const build = (confirm) => [el("h3", title), body, progress, el(".row.end", status, cancel, confirm)];
  const content = form(".stack", el(isRisky ? "button.danger" : "button.primary", verb), build, submit);
  const dialog = el("dialog", { label: title, onclose }, content);
  // Escape is Cancel's key. With the focus lost to a disabled button, only the document hears it.
  const onkeydown = (event) => event.key === "Escape" && dialog.open && cancel.disabled && event.preventDefault();
  document.addEventListener("keydown", onkeydown);
  dialog.addEventListener("close", () => document.removeEventListener("keydown", onkeydown));
  document.body.appendChild(dialog).showModal();
}

export const field = (title, control) => el("label.field", el("small", title), control);
export const check = (title, properties) => el("label.check", el("input", { type: "checkbox", ...properties }), title);

export function select(properties, options, chosen) {
  const choices = Object.entries(options).map(([value, text]) =>
    el("option", { value, selected: value === chosen }, text),
  );
  return el("select", properties, choices);
}

// A row for each of `items`, with the cells that `cells` gives. On a narrow screen each is shown under its heading.
export function table(headings, items, cells) {
  const head = headings.map((text) => el("th", { scope: "col" }, text));
  const cell = (content, index) => el("td", { attributes: { "data-heading": headings[index] } }, [content]);
  const row = (item, index) => el("tr", { attributes: { "data-key": item.id ?? index } }, cells(item, index).map(cell));
  return el("table", el("thead", el("tr", head)), el("tbody", items.map(row)));
}
