// How far each supplier's labels agree with the sound.

import { api } from "./api.js";
import { table } from "./controls.js";
import { card, el, empty, link } from "./dom.js";
import { pager } from "./pager.js";
import { taskTabs } from "./tasks.js";
import { number, percent } from "./words.js";

const ABOUT =
  "A supplier's labels are compared with what the model hears in the file alone, without its title or album. " +
  "The model errs too, so compare suppliers with each other, and listen to the disagreements under Review.";

const cells = ({
  supplier,
  tracks,
  claims,
  compared,
  disagreeing,
  surely_disagreeing,
  disagreement_rate,
  overruled,
}) => [
  link(`#catalogue?${new URLSearchParams({ supplier })}`, supplier),
  number(tracks),
  number(claims),
  compared
    ? [
        percent(disagreement_rate),
        el("small", `${number(disagreeing)} of ${number(compared)}, ${number(surely_disagreeing)} clearly`),
      ]
    : "–",
  number(overruled),
];

export function suppliersPage(query) {
  const { task, tabs } = taskTabs("suppliers", query.task);
  const headings = ["Supplier", "Tracks", "Came with a label", "The sound disagrees", "Corrected by editors"];
  const list = pager({
    fetchPage: (paging) => api("suppliers", { query: { task: task.name, ...paging } }),
    render: (suppliers) =>
      suppliers.length
        ? [table(headings, suppliers, cells), el("small", ABOUT)]
        : empty("No track has a supplier yet. Name one when you import or upload."),
  });
  return [el(".row", el("h1.grow", "Suppliers"), tabs), card(null, list.node)];
}
