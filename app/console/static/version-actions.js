// Promoting, rolling back to, exporting and deleting a model version.

import { api } from "./api.js";
import { action, ask, button } from "./controls.js";
import { el, save } from "./dom.js";
import { announce } from "./notices.js";
import { taskNamed } from "./tasks.js";

const ORIGINS = {
  shipped: "came with Greenroom",
  cotraining: "co-trained",
  refit: "updated for a new release",
  manifest: "trained from a manifest",
};

export const originOf = ({ origin, parameters: { strategy } }) =>
  (ORIGINS[origin] ?? origin) + (strategy && strategy !== "consensus" ? ` (${strategy.replace("-", " ")})` : "");

function warning({ gate, origin, activated_at }) {
  if (activated_at || origin === "shipped" || gate?.passed) return null;
  const verdict = gate?.tracks ? "It did not pass its test." : "It has not been shown to be better.";
  return el("p.warning", el("strong", verdict), " It may do worse than the active version.");
}

// `onActive` is given the version once it is active.
export function activateButton(version, active, onActive) {
  const verb = version.activated_at && version.created_at <= active.created_at ? "Roll back" : "Promote";
  const effect = `${version.id} takes the place of ${active.id} for the task “${taskNamed(version.task).title}”. Every stored track is re-scored, so predictions may change. Your labels stay as they are.`;
  const question = {
    title: verb === "Promote" ? "Promote this version?" : "Roll back to this version?",
    body: [warning(version), el("p", effect)],
    verb: warning(version) ? "Promote anyway" : verb,
    isRisky: Boolean(warning(version)),
  };
  const activate = async (_, call) => {
    const activated = await api(`admin/models/${version.id}/activate`, { method: "POST", ...call });
    announce(`${version.id} is active. The stored tracks are being re-scored.`);
    onActive(activated);
  };
  return button("", verb, () => ask(question, activate));
}

export function exportButton(version) {
  return action("", "Export", async () =>
    save(await api(`admin/models/${version.id}/file`, { blob: true }), `${version.id}.zip`),
  );
}

export function deleteButton(version, onDeleted) {
  const question = {
    title: "Delete this version?",
    body: el("p", `${version.id} goes for good.`),
    verb: "Delete",
    isRisky: true,
  };
  const remove = async (_, call) => {
    await api(`admin/models/${version.id}`, { method: "DELETE", ...call });
    onDeleted();
  };
  return version.origin !== "shipped" && button("", "Delete", () => ask(question, remove));
}
