// The queue of files being added to the catalogue. It goes on, and stays in view, whichever page is open.

import { exchange } from "./api.js";
import { button } from "./controls.js";
import { el, failure, fill, link } from "./dom.js";
import { session } from "./session.js";
import { count, titleOf } from "./words.js";

const NAMES_SHOWN = 20;
const panel = document.querySelector("#uploads");
const [headline, progress, remarks] = [
  el("strong.grow", { role: "status" }),
  el("progress"),
  el(".stack.tight.remarks"),
];
const control = button("", "", () => (waiting.length ? stop() : dismiss()));
let waiting = []; // Each is { file, options }. The first is being sent.
let added = 0;
let handled = 0;
let stopper = null;

// The list that is on the page sets `onStored`, to show each new track.
export const uploads = { onStored: null };

const unsent = () => waiting.map(({ file }) => file.name);

function render() {
  const total = handled + waiting.length;
  headline.textContent = waiting.length
    ? `Uploading ${handled + 1} of ${total}: ${waiting[0].file.name}`
    : added
      ? `Added ${count(added, "track")}.`
      : "No track was added.";
  Object.assign(progress, { hidden: !waiting.length, max: total || 1, value: handled });
  control.textContent = waiting.length ? "Stop" : "Dismiss";
  if (!panel.hasChildNodes()) fill(panel, el(".card.stack", el(".row", headline, control), progress, remarks));
  session.keep("unsent", unsent());
}

function dismiss() {
  stopper?.abort();
  waiting = [];
  added = handled = 0;
  fill(remarks);
  fill(panel);
}

function stop() {
  stopper.abort();
  reportUnsent(unsent(), "Uploading was stopped");
  waiting = [];
  render();
}

function reportUnsent(names, why) {
  const listed = names.slice(0, NAMES_SHOWN).join(", ") + (names.length > NAMES_SHOWN ? ", …" : ".");
  remarks.append(failure(`${why} with ${count(names.length, "file")} left: ${listed} Drop them again to go on.`));
}

async function send({ file, options: { supplier, tag_encoding } }, signal) {
  const { status, body: track } = await exchange("tracks", {
    files: [file],
    fields: { supplier },
    query: { deduplicate: true, name_as_title: true, tag_encoding },
    signal,
    onProgress: (share) => (progress.value = handled + share),
  });
  const known = link(`#catalogue/${track.id}`, titleOf(track));
  if (status === 201) added += 1;
  else remarks.append(el("p.soft", `${file.name} is already in the catalogue, as `, known, "."));
  uploads.onStored?.();
}

async function drain() {
  const { signal } = (stopper = new AbortController());
  while (waiting.length) {
    render();
    const error = await send(waiting[0], signal).catch((thrown) => thrown);
    if (signal.aborted) return;
    if (error) remarks.append(failure(`${waiting[0].file.name}: ${error.message}`));
    waiting.shift();
    handled += 1;
  }
  render();
}

// `options` are { supplier, tag_encoding }.
export function upload(files, options) {
  const isIdle = !waiting.length;
  waiting = waiting.concat(files.map((file) => ({ file, options })));
  if (isIdle) drain();
  else render();
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
session.addEventListener("change", () => {
  dismiss();
  // A page cannot keep hold of files across a reload, but it can say which were left.
  const left = session.recall("unsent");
  if (!left?.length) return;
  reportUnsent(left, "The page was reloaded");
  render();
  headline.textContent = "An upload was interrupted.";
});
