// Building elements. Text only ever enters the page as text nodes.

// `spec` is "tag.class.class". A plain object before the children holds properties.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    const { style, label, attributes = {}, ...properties } = children.shift();
    Object.assign(node, properties);
    Object.assign(node.style, style);
    if (label) node.setAttribute("aria-label", label);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const outline = (node) => node.cloneNode().outerHTML ?? node.data;

// As `fill`, but keeps each node whose tag and attributes stay the same, and with it the focus and a click that is under
// way. A kept node keeps its handlers, so two that act differently need a different `data-key` on or above them.
export function patch(node, ...children) {
  const unused = Map.groupBy(node.childNodes, outline);
  const wanted = [...fill(el(""), children).childNodes].map((fresh) => {
    const kept = unused.get(outline(fresh))?.shift();
    return kept && !kept.isEqualNode(fresh) ? patch(kept, [...fresh.childNodes]) : (kept ?? fresh);
  });
  for (const child of [...unused.values()].flat()) child.remove();
  for (const [index, child] of wanted.entries()) {
    if (node.childNodes[index] !== child) node.insertBefore(child, node.childNodes[index] ?? null);
  }
  return node;
}

export const card = (title, ...children) => el("section.card.stack", title && el("h2", title), children);
export const empty = (text) => el("p.empty", text);
export const failure = (message) => el("p.error", { role: "alert" }, message);
export const link = (href, ...children) => el("a", { href }, children);
export const loading = (text) => el("p.loading", { role: "status" }, text);
export const tag = (text, kind = text) => el(`span.tag.${/^[a-z]+$/.test(kind) ? `is-${kind}` : ""}`, text);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const latestLoad = new WeakMap();

// Shows `text` if there is one, then what `work` resolves to or its error. A later call wins.
export function load(node, text, work, draw = fill) {
  const turn = Symbol();
  latestLoad.set(node, turn);
  if (text) fill(node, loading(text));
  const again = el("button", { type: "button", onclick: () => load(node, "Loading…", work, draw) }, "Try again");
  work()
    .catch((error) => el(".row", failure(error.message), error.isTemporary && again))
    .then((content) => latestLoad.get(node) === turn && draw(node, content));
  return node;
}

export const later = (text, work) => load(el(".stack"), text, work);
export const laterCard = (title, text, work) => card(title, later(text, work));

// Returns a function that plans `work` in place of any earlier plan, for as long as `node` is on the page.
export function planner(node) {
  let timer;
  return (ms, work) => {
    clearTimeout(timer);
    timer = setTimeout(() => node.isConnected && work(), ms);
  };
}

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
