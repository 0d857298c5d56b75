// The jobs that change a model or apply one: each that is under way, and the task's latest co-training.

import { api } from "./api.js";
import { learningCurve } from "./charts.js";
import { el, link, load } from "./dom.js";
import { gateReport } from "./gate.js";
import { isOpen, jobPanel } from "./jobs.js";
import { taskNamed } from "./tasks.js";
import { count, facts, moment } from "./words.js";

const KINDS = {
  cotraining: "Co-training",
  refit: "Updating the model",
  refill: "Listening again",
  rescoring: "Re-scoring",
};
const OUTCOMES = { promoted: "The new version was made active.", candidate: "Saved as a candidate." };
const RECENT = 50;

function details({ kind, result, parameters }) {
  if (!result) return null;
  if (kind === "rescoring") return el("p", `${count(result.changed, "track")} changed label.`);
  const compare = result.outcome === "candidate" && link(`#models/${result.model_version}`, "See what it would change");
  const { outcome, detail, gate } = result;
  return [
    outcome && el("p", el("strong", OUTCOMES[outcome]), " ", detail !== gate?.reason && detail, " ", compare),
    gate && gateReport({ gate, task: parameters.task }),
    learningCurve(result.curve),
  ];
}

// `onEnd` is called when one of them ends. `refresh` looks for new ones.
export function runs(task, onEnd) {
  const [panels, problem] = [el(".stack"), el(".stack")];
  const shown = new Set();

  function add(job) {
    if (shown.has(job.id)) return;
    shown.add(job.id);
    const name = [KINDS[job.kind], taskNamed(job.parameters.task)?.title].filter(Boolean).join(": ");
    const title = facts(name, moment(job.created_at));
    const ended = () => {
      if (isOpen(job)) refresh(job.created_at); // It may have started a re-scoring.
      onEnd();
    };
    panels.prepend(jobPanel(job.id, { title, details, onEnd: ended }));
  }

  // `since` is a time, after which a job is shown even if it has already ended.
  function refresh(since) {
    load(problem, null, async () => {
      const pages = await Promise.all(
        Object.keys(KINDS).map((kind) => api("jobs", { query: { kind, limit: RECENT } })),
      );
      const jobs = pages.flatMap((page) => page.items).sort((a, b) => a.id.localeCompare(b.id));
      const isNews = (job) => since && new Date(job.created_at) >= new Date(since);
      const latest = jobs.findLast((job) => job.kind === "cotraining" && job.parameters.task === task.name);
      for (const job of jobs) if (isOpen(job) || isNews(job) || job === latest) add(job);
    });
  }

  refresh();
  return { node: [problem, panels], add, refresh };
}
