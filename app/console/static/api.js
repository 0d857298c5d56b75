// The public API. The key lives only as long as the tab.

import { pause } from "./dom.js";

export const TASKS = { "live-studio": "Live or studio", composer: "Composer" };

export const session = {
  get key() {
    return sessionStorage.getItem("key");
  },
  set key(value) {
    value ? sessionStorage.setItem("key", value) : sessionStorage.removeItem("key");
  },
};

export async function api(path, { method, query = {}, json, files, fields = {}, blob } = {}) {
  const headers = { Authorization: `Bearer ${session.key}` };
  let body;
  if (json) [body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  if (files) {
    body = new FormData();
    for (const file of files) body.append("file", file);
    for (const [name, value] of Object.entries(fields)) body.append(name, value);
  }
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const response = await fetch(`v1/${path}?${search}`, { method: method ?? (body ? "POST" : "GET"), headers, body }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw Object.assign(new Error(problem.detail ?? `The server answered ${response.status}.`), { status: response.status });
  }
  return response.status === 204 ? null : blob ? response.blob() : response.json();
}

export const isOpen = (job) => ["queued", "running"].includes(job.status);

// Polls a job to its end, or until `show` returns false.
export async function follow(job, show = () => true) {
  while (isOpen(job) && show(job)) {
    await pause(400);
    job = await api(`jobs/${job.id}`);
  }
  if (job.error) throw new Error(job.error.detail);
  return job;
}
