// Watching a job.

import { api } from "./api.js";
import { action } from "./controls.js";
import { el, failure, fill, load, planner, tag } from "./dom.js";
import { inEditorsWords } from "./messages.js";
import { facts, number } from "./words.js";

const POLL_MS = 700;

export const isOpen = (job) => ["queued", "running"].includes(job.status);
export const statusTag = ({ status }) => tag(status === "succeeded" ? "done" : status);

// Shows a job's progress for as long as it is on the page. `details` draws what the job has to say so far.
export function jobPanel(id, { title, details = () => null, tagOf = statusTag, onEnd = () => {} }) {
  const [status, stage, bar, body, problem] = [
    el("span"),
    el("span.soft.grow"),
    el("progress"),
    el(".stack"),
    el(".stack"),
  ];
  const cancel = action("", "Cancel", async () => show(await api(`jobs/${id}/cancel`, { method: "POST" })));
  const node = el(".stack.job", el(".row", el("strong", title), status, stage, cancel), bar, body, problem);
  const plan = planner(node);
  const poll = () => load(problem, null, async () => show(await api(`jobs/${id}`)));
  let hasEnded = false;

  function show(job) {
    if (hasEnded) return;
    hasEnded = !isOpen(job);
    const { done, total, stage: text } = job.progress;
    fill(status, tagOf(job));
    fill(stage, !hasEnded && facts(text, total && `${number(done)} of ${number(total)}`));
    if (total) bar.value = done / total;
    bar.hidden = cancel.hidden = hasEnded;
    fill(body, job.error && failure(inEditorsWords(job.error.detail)), details(job));
    if (hasEnded) onEnd(job);
    else plan(POLL_MS, poll);
  }

  bar.hidden = cancel.hidden = true;
  poll();
  return node;
}
