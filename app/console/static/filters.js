// The catalogue's filters, by group and by their name in the address.

import { session } from "./session.js";
import { LIVE_STUDIO } from "./tasks.js";

// `prefix` starts the name in the address. `unnamed` is what to ask for while no name has been typed.
const LABEL_FILTERS = [
  { parameter: "verdict", prefix: "verdict-", title: "Verdict:" },
  { parameter: "predicted", prefix: "", title: "Predicted" },
  { parameter: "label", prefix: "labelled-", title: "Labelled", unnamed: { labelled: "true" } },
];

// A filter has a `title` and a `query`. One with `nameIn` takes a typed label, and sends it in that parameter.
function filtersOf(task, index) {
  const [suffix, noun] = [index ? `-${task.name}` : "", task.title.toLowerCase()];
  const filter = (title, query, more) => ({ title, task, query: { task: task.name, ...query }, ...more });
  const byLabel = LABEL_FILTERS.flatMap(({ parameter, prefix, title, unnamed }) => {
    const isVerdict = parameter === "verdict";
    if (task.any_label)
      return [[prefix + task.name, filter(`${title} ${noun}…`, {}, { nameIn: parameter, unnamed, isVerdict })]];
    return task.labels.map((label) => [
      prefix + label + suffix,
      filter(`${title} ${label}`, { [parameter]: label }, { isVerdict }),
    ]);
  });
  return {
    ...Object.fromEntries(byLabel),
    [`unlabelled${suffix}`]: filter(`No label for ${noun}`, { labelled: "false" }),
    [`uncertain${suffix}`]: filter(`Unsure of ${noun}`, { uncertain: "true" }),
    ...(task.name === LIVE_STUDIO && {
      "has-studio-version": filter("Live, with a studio version", { has_studio_version: "true" }),
    }),
  };
}

export const filterGroups = () => ({
  ...Object.fromEntries(session.tasks.map((task, index) => [task.title, filtersOf(task, index)])),
  Files: {
    pending: { title: "Being analysed", query: { status: "pending" } },
    failed: { title: "Analysis failed", query: { status: "failed" } },
    missing: { title: "Missing from their source", query: { missing: "true" } },
  },
});
