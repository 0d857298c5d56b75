// Building elements. Text only ever enters the page as text nodes.

export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    const { style, role, label, ...properties } = children.shift();
    Object.assign(node, properties);
    Object.assign(node.style, style);
    if (role) node.setAttribute("role", role);
    if (label) node.setAttribute("aria-label", label);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const card = (title, ...children) => el("section.card.stack", title && el("h2", title), children);
export const empty = (text) => el("p.empty", text);
export const failure = (error) => el("p.error", { role: "alert" }, error.message);
export const percent = (share) => (share == null ? "–" : `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`);
export const clock = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
export const tag = (text, kind = text) => el(`span.tag.${/^\w+$/.test(kind) ? kind.toLowerCase() : ""}`, text);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Shows a loading line, then what `work` resolves to or its error. A later call wins.
export function load(node, text, work) {
  const turn = (node.turn = Symbol());
  if (text) fill(node, el("p.loading", { role: "status" }, text));
  work()
    .catch(failure)
    .then((content) => node.turn === turn && fill(node, content));
  return node;
}

export const later = (text, work) => load(el(".stack"), text, work);

// A button that is disabled while its action runs, and shows the action's error beside it.
export function action(spec, text, work) {
  const problem = el("span");
  const button = el(`button${spec}`, { type: "button" }, text);
  button.onclick = async () => {
    button.disabled = true;
    fill(problem);
    await work().catch((error) => fill(problem, failure(error)));
    button.disabled = false;
  };
  return el("span.row", button, problem);
}

export function select(label, options, onchange) {
  const choices = Object.entries(options).map(([value, text]) => el("option", { value }, text));
  return el("select", { label, onchange }, choices);
}

export function table(headings, rows) {
  const head = el("tr", headings.map((text) => el("th", { scope: "col" }, text)));
  const body = rows.map((cells) => el("tr", cells.map((cell) => el("td", [cell]))));
  return el(".scroll", el("table", el("thead", head), el("tbody", body)));
}

export function dropZone(title, hint, take) {
  const input = el("input", { type: "file", multiple: true, label: title, title: "" });
  const zone = el("label.drop", el("strong", title), el("span.soft", hint), input);
  input.ondragenter = () => zone.classList.add("over");
  input.ondragleave = input.ondrop = () => zone.classList.remove("over");
  input.onchange = () => {
    if (input.files.length) take([...input.files]);
    input.value = "";
  };
  return zone;
}

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
