// The tasks that tracks are labelled for, as the server lists them.

import { link, el } from "./dom.js";
import { session } from "./session.js";

// The task that albums' verdicts, the operating point and the admin's own words belong to.
export const LIVE_STUDIO = "live-studio";

export const taskNamed = (name) => session.tasks.find((task) => task.name === name);
export const tasksFor = (kind) => session.tasks.filter((task) => task.kinds.includes(kind));

// The task that an address names, and links to choose another.
export function taskTabs(page, asked) {
  const task = taskNamed(asked) ?? session.tasks[0];
  const tab = ({ name, title }) =>
    Object.assign(link(`#${page}?task=${name}`, title), { ariaCurrent: String(name === task.name) });
  return { task, tabs: el(".tabs", session.tasks.map(tab)) };
}
