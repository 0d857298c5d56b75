// A list that the API gives a page at a time.

import { currentAddress, keepCursors } from "./address.js";
import { button } from "./controls.js";
import { el, load, patch, planner } from "./dom.js";
import { number } from "./words.js";

const PAGE_SIZE = 25;
const REFRESH_MS = 1500;

// `fetchPage` takes { cursor, limit }, and `render` the page's items. A page is fetched again while `isChanging`, and
// only what differs is then drawn again.
export function pager({ fetchPage, render, isChanging = () => false, limit = PAGE_SIZE }) {
  const node = el(".stack");
  const plan = planner(node);
  let { cursors } = currentAddress();

  function turnTo(trail) {
    cursors = trail;
    if (node.isConnected) keepCursors(cursors);
    refresh();
  }

  function turner(text, trail) {
    const control = button("", text, () => {
      turnTo(trail);
      node.closest(".card").scrollIntoView({ block: "nearest" });
    });
    control.dataset.key = `${text} ${trail.at(-1)}`;
    return control;
  }

  async function draw() {
    const trail = cursors;
    const { items, next_cursor } = await fetchPage({ cursor: trail.at(-1), limit });
    if (isChanging(items)) plan(REFRESH_MS, refresh);
    const before = trail.length * limit;
    const place = el("span.soft", items.length > 0 && `${number(before + 1)} to ${number(before + items.length)}`);
    const previous = trail.length > 0 && turner("Previous", trail.slice(0, -1));
    const next = next_cursor && turner("Next", [...trail, next_cursor]);
    return [render(items), (previous || next) && el(".row.end", place, previous, next)];
  }

  const refresh = (text) => load(node, text, draw, patch);
  return { node: refresh("Loading…"), refresh, restart: () => turnTo([]) };
}
